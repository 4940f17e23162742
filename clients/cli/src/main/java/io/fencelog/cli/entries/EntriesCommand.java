package io.fencelog.cli.entries;

import io.fencelog.cli.Exit;
import io.fencelog.cli.Json;
import io.fencelog.cli.JsonCommand;
import io.fencelog.cli.Remote;
import io.fencelog.cli.output.ListPrinter;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
    description = {"List entries.", "--json prints one entry a line, with its whole value."},
    footer = {
      "  fencelog entries --prefix research/17",
      "  fencelog entries --prefix research/ --key result --json | jq -r .value"
    })
public final class EntriesCommand extends JsonCommand {
  @Option(
      names = "--prefix",
      paramLabel = "TEXT",
      description = "Only those of resources that start with this.")
  @Nullable String prefix;

  @Option(names = "--key", paramLabel = "KEY", description = "Only those with this key.")
  @Nullable String key;

  @Override
  protected int run(Remote remote) throws InterruptedException {
    var listing = new ListPrinter("entries", json, "RESOURCE KEY VERSION VALUE");
    listing.print(remote, new Json().with("prefix", prefix).with("key", key), EntriesCommand::row);
    listing.noteIfEmpty("no such entries");
    return Exit.DONE;
  }

  private static List<String> row(Json entry) {
    return List.of(
        entry.text("resource", ""),
        entry.text("key", ""),
        String.valueOf(entry.required("version")),
        ListPrinter.value(entry));
  }
}
