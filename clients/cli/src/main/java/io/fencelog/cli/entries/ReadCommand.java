package io.fencelog.cli.entries;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.fencelog.cli.Exit;
import io.fencelog.cli.IdempotentCommand;
import io.fencelog.cli.Json;
import io.fencelog.cli.Remote;
import io.fencelog.cli.leases.LeaseFile;
import io.fencelog.cli.leases.LeaseOptions;
import io.fencelog.cli.leases.PathOption;
import io.fencelog.cli.output.Output;
import io.fencelog.cli.output.Terminal;
import java.nio.file.Path;
import java.util.Base64;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    description = {
      "Print an entry's value, byte for byte.",
      "It needs no lease. --json adds the version. Exits 14 if there is no such entry."
    },
    footer = {
      "  fencelog read reports/daily --key state",
      "  fencelog read reports/daily --key state --json | jq .version"
    })
public final class ReadCommand extends IdempotentCommand {
  @Parameters(
      paramLabel = "RESOURCE",
      arity = "0..1",
      description = "The name that the entry is under.")
  @Nullable String resource;

  @Option(
      names = "--key",
      paramLabel = "KEY",
      description = "The entry's key. Default: the empty key.")
  @Nullable String key;

  @Option(
      names = "--lease-file",
      paramLabel = "FILE",
      description = "Take the resource from this file.")
  @Nullable Path file;

  @Mixin PathOption path = new PathOption();

  @Override
  protected int run(Remote remote) throws InterruptedException {
    String named = path.resource(resource);
    String name =
        file == null ? LeaseOptions.required(named) : LeaseFile.require(file).member(named);
    Json entry = remote.get("read", new Json().with("resource", name).with("key", key));
    entry.required("version");
    if (json) {
      return print(entry);
    }
    String text = entry.text("value");
    Output.bytes(value(entry));
    if (text != null && !text.endsWith("\n") && Terminal.isAttached()) {
      Output.line("");
    }
    return Exit.DONE;
  }

  private static byte[] value(Json entry) {
    String text = entry.text("value");
    return text != null
        ? text.getBytes(UTF_8)
        : Base64.getDecoder().decode(entry.text("valueBase64", ""));
  }
}
