package io.fencelog.cli.mcp;

import io.fencelog.avro.Code;
import io.fencelog.avro.Command;
import io.fencelog.avro.CommandKind;
import io.fencelog.avro.Outcome;
import io.fencelog.client.internal.Answer;
import io.fencelog.client.internal.Commands;
import java.util.List;

/** The tools {@code read} and {@code write}. */
final class EntryTools {
  private final Holdings holdings;
  private final CommandSender sender;

  EntryTools(Holdings holdings, CommandSender sender) {
    this.holdings = holdings;
    this.sender = sender;
  }

  List<String> read(Arguments arguments) throws InterruptedException {
    Command read = Commands.of(CommandKind.READ, arguments.resource());
    read.setKey(arguments.key());
    Answer answer = sender.ask(read, "Try again.");
    if (answer.refused(Code.NOT_FOUND)) {
      return List.of("There is no " + ToolMessages.entry(arguments) + ".");
    }
    Outcome found = CommandSender.accepted(read, answer, "Nothing was read");
    String about =
        "The " + ToolMessages.entry(arguments) + " is at version " + found.getVersion() + ". ";
    return ToolMessages.withValue(about, found.getValue());
  }

  String write(Arguments arguments) throws InterruptedException {
    String name = arguments.resource();
    Holding holding = holdings.covering(name);
    var notHeld = ToolMessages.notHeld(arguments, holdings.all(), "write", "written");
    if (holding == null || holding.loss() != null) {
      throw notHeld;
    }
    Command write = Commands.byToken(CommandKind.WRITE, name, holding.token());
    write.setKey(arguments.key());
    write.setValue(arguments.value());
    write.setExpectedVersion(arguments.whole("expected_version"));
    Answer answer =
        sender.ask(write, "The write may or may not have been stored: read the entry to see.");
    if (Holdings.showsLoss(holding, write, answer)) {
      throw notHeld;
    }
    long stored = CommandSender.accepted(write, answer, "Nothing was written").getVersion();
    return "Wrote the "
        + ToolMessages.entry(arguments)
        + ", which is now at version "
        + stored
        + ".";
  }
}
