package io.fencelog.cli.mcp;

import static io.fencelog.client.internal.Refusals.quote;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.fencelog.avro.Command;
import io.fencelog.avro.CommandKind;
import io.fencelog.avro.Outcome;
import io.fencelog.avro.TaskCounts;
import io.fencelog.avro.TaskState;
import io.fencelog.client.internal.Commands;
import io.fencelog.client.internal.http.JsonText;
import io.fencelog.client.internal.http.RecordJson;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Function;
import org.apache.avro.specific.SpecificRecordBase;

/**
 * The tools {@code tasks} and {@code entries}. Each gives one page, small enough for a model's
 * context. The items are in a content block of their own, since they have other agents' text.
 */
final class ListTools {
  private static final int PAGE_ITEMS = 50;
  private static final int VALUE_CHARACTERS = 200;

  private final CommandSender sender;

  ListTools(CommandSender sender) {
    this.sender = sender;
  }

  List<String> tasks(Arguments arguments) throws InterruptedException {
    Command list =
        Commands.onQueue(CommandKind.LIST_TASKS, requireNonNull(arguments.text("queue")));
    String state = arguments.text("state");
    list.setState(state == null ? null : TaskState.valueOf(state.toUpperCase(Locale.ROOT)));
    Outcome page = page(list, arguments, Outcome::getTasks);
    TaskCounts n = page.getCounts();
    String counts =
        "The queue %s has %s ready, %s delayed, %s running, %s finished and %s failed. "
            .formatted(
                quote(list.getQueue()),
                n.getReady(),
                n.getDelayed(),
                n.getRunning(),
                n.getFinished(),
                n.getFailed());
    return show(counts, "tasks", page.getTasks(), page);
  }

  List<String> entries(Arguments arguments) throws InterruptedException {
    var list = new Command();
    list.setKind(CommandKind.LIST_ENTRIES);
    list.setPrefix(arguments.text("prefix"));
    list.setKey(arguments.text("key"));
    Outcome page = page(list, arguments, Outcome::getEntries);
    return show("", "entries", page.getEntries(), page);
  }

  /** Goes past empty pages, which a model would take for the end. */
  Outcome page(Command list, Arguments arguments, Function<Outcome, List<?>> items)
      throws InterruptedException {
    list.setLimit(PAGE_ITEMS);
    list.setAfter(arguments.text("after"));
    while (true) {
      Outcome page =
          CommandSender.accepted(list, sender.ask(list, "Try again."), "Nothing was listed");
      if (page.getNext() == null || !items.apply(page).isEmpty()) {
        return page;
      }
      list.setAfter(page.getNext());
    }
  }

  private static List<String> show(
      String opening, String tool, List<? extends SpecificRecordBase> items, Outcome page) {
    if (items.isEmpty()) {
      return List.of(opening + "There are no such " + tool + ".");
    }
    return List.of(
        opening + "The " + tool + " follow, one on each line." + more(tool, page),
        items.stream().map(ListTools::line).collect(joining("\n")));
  }

  /** How to get the next page, if there is one. */
  static String more(String tool, Outcome page) {
    return page.getNext() == null
        ? ""
        : " For more, call "
            + tool
            + " again and add "
            + JsonText.write(Map.of("after", page.getNext()));
  }

  private static String line(SpecificRecordBase item) {
    var json = new LinkedHashMap<String, Object>();
    item.getSchema().getFields().forEach(f -> RecordJson.put(json, f.name(), item.get(f.pos())));
    json.remove("token");
    for (String name : List.of("value", "valueBase64")) {
      if (json.get(name) instanceof String text
          && text.codePointCount(0, text.length()) > VALUE_CHARACTERS) {
        json.put(name, text.substring(0, text.offsetByCodePoints(0, VALUE_CHARACTERS)));
        json.put("valueIsCutShort", true);
      }
    }
    return JsonText.write(json);
  }
}
