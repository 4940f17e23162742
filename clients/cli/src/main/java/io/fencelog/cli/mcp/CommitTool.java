package io.fencelog.cli.mcp;

import static io.fencelog.client.internal.Refusals.quote;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.fencelog.avro.Command;
import io.fencelog.avro.CommandKind;
import io.fencelog.avro.Ending;
import io.fencelog.avro.EntryChange;
import io.fencelog.avro.Outcome;
import io.fencelog.avro.Submission;
import io.fencelog.client.internal.Answer;
import io.fencelog.client.internal.Commands;
import java.util.List;
import java.util.StringJoiner;

/** The tool {@code commit}. */
final class CommitTool {
  private static final String UNKNOWN =
      "The commit may or may not have taken effect, but never in part: read an entry to see.";

  private final Holdings holdings;
  private final CommandSender sender;

  CommitTool(Holdings holdings, CommandSender sender) {
    this.holdings = holdings;
    this.sender = sender;
  }

  String commit(Arguments arguments) throws InterruptedException {
    String name = arguments.resource();
    Holding holding = holdings.covering(name);
    var notHeld = ToolMessages.notHeld(arguments, holdings.all(), "commit", "committed");
    if (holding == null || holding.loss() != null) {
      throw notHeld;
    }
    Command commit = command(arguments, holding);
    Answer answer =
        commit.getThen() == null
            ? sender.ask(commit, UNKNOWN)
            : CommandSender.await(holdings.end(holding, commit), UNKNOWN);
    if (Holdings.showsLoss(holding, commit, answer)) {
      throw notHeld;
    }
    Outcome outcome =
        CommandSender.accepted(commit, answer, "Nothing was committed, and you still hold it");
    var text = new StringJoiner(" ").add("Committed.");
    if (!outcome.getVersions().isEmpty()) {
      text.add("The entries are now at the versions " + outcome.getVersions() + ".");
    }
    if (outcome.getAdded() != null) {
      text.add(ToolMessages.submitted(outcome));
    }
    if (commit.getThen() == Ending.FINISH) {
      text.add("The task " + quote(name) + " is finished, and you no longer hold it.");
    } else if (commit.getThen() == Ending.RELEASE) {
      text.add(ToolMessages.released(holding));
    }
    return text.toString();
  }

  private static Command command(Arguments arguments, Holding holding) {
    Command commit = Commands.byToken(CommandKind.COMMIT, holding.resources(), holding.token());
    List<EntryChange> changes =
        arguments.objects("changes").stream().map(c -> change(c, arguments.resource())).toList();
    commit.setChanges(changes.isEmpty() ? null : changes);
    Arguments submit = arguments.object("submit");
    if (submit != null && !submit.tasks().isEmpty()) {
      commit.setSubmit(new Submission(requireNonNull(submit.text("queue")), submit.tasks()));
    }
    String then = arguments.text("then");
    commit.setThen(then == null ? null : then.equals("finish") ? Ending.FINISH : Ending.RELEASE);
    return commit;
  }

  private static EntryChange change(Arguments change, String resource) {
    return new EntryChange(
        requireNonNullElse(change.text("resource"), resource),
        change.key(),
        change.value(),
        change.isTrue("delete") ? true : null,
        change.whole("expected_version"));
  }
}
