package io.fencelog.cli.leases;

import io.fencelog.cli.Json;
import io.fencelog.cli.input.TokenConverter;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options that {@code revoke} and {@code transfer} share for ending someone else's lease. */
final class RevokeOptions {
  @Option(
      names = "--if-token",
      paramLabel = "N",
      converter = TokenConverter.class,
      description = "Refuse unless this is the live lease's token.")
  @Nullable Long ifToken;

  @Option(
      names = "--reason",
      paramLabel = "TEXT",
      description = "Why, for the old holder and the record.")
  @Nullable String reason;

  Json addTo(Json body) {
    return body.with("ifToken", ifToken).with("reason", reason);
  }
}
