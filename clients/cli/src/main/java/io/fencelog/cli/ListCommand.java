package io.fencelog.cli;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
    description = {
      "List the live leases.",
      "The list may lag a little; `status` never does. --json prints one lease a line."
    },
    footer = {
      "  fencelog list --prefix tasks/",
      "  fencelog list --holder agent-7 --json | jq -r .resource"
    })
final class ListCommand extends ClientCommand {
  @Option(
      names = "--prefix",
      paramLabel = "TEXT",
      description = "Only resources that start with this.")
  @Nullable String prefix;

  @Option(names = "--holder", paramLabel = "NAME", description = "Only this holder's leases.")
  @Nullable String holder;

  @Override
  int run(Remote remote) throws InterruptedException {
    List<List<String>> rows = new ArrayList<>();
    rows.add(List.of("RESOURCE", "STATE", "TOKEN", "HOLDER", "LEFT", "WAITERS"));
    String after = null;
    do {
      Json query = new Json().with("prefix", prefix).with("holder", holder).with("after", after);
      Json page = remote.get("leases", query);
      for (Json lease : page.objects("leases")) {
        if (json) {
          Output.line(lease);
        } else {
          rows.add(row(lease));
        }
      }
      after = page.text("next");
    } while (after != null);
    if (rows.size() > 1) {
      printTable(rows);
    } else if (!json) {
      Output.note("no live leases");
    }
    return Exit.DONE;
  }

  private static List<String> row(Json lease) {
    return List.of(
        lease.text("resource", ""),
        lease.text("state", ""),
        String.valueOf(lease.required("token")),
        lease.text("holder", ""),
        Output.duration(lease.required("remainingMs")),
        String.valueOf(lease.required("waiters")));
  }

  private static void printTable(List<List<String>> rows) {
    int[] widths = new int[rows.get(0).size()];
    for (List<String> row : rows) {
      Arrays.setAll(widths, column -> Math.max(widths[column], row.get(column).length()));
    }
    for (List<String> row : rows) {
      var line = new StringBuilder();
      for (int column = 0; column < widths.length; column++) {
        String cell = row.get(column);
        line.append(cell).append(" ".repeat(widths[column] - cell.length() + 2));
      }
      Output.line(Terminal.printable(line.toString().stripTrailing()));
    }
  }
}
