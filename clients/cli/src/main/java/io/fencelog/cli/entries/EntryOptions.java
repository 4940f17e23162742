package io.fencelog.cli.entries;

import io.fencelog.cli.Json;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** Which entry to change, and on what condition. */
final class EntryOptions {
  @Option(
      names = "--key",
      paramLabel = "KEY",
      description = "The entry's key. Default: the empty key.")
  @Nullable String key;

  @Option(
      names = "--expect-version",
      paramLabel = "V",
      description = "Refuse unless the entry has this version. 0 means absent.")
  @Nullable Long expectedVersion;

  Json addTo(Json body) {
    return body.with("key", key).with("expectedVersion", expectedVersion);
  }
}
