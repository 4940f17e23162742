package io.fencelog.coordinator.tools.history;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.databind.node.ObjectNode;
import io.fencelog.avro.Command;
import io.fencelog.avro.CommandKind;
import io.fencelog.avro.Event;
import io.fencelog.avro.EventKind;
import io.fencelog.avro.Outcome;
import io.fencelog.avro.OutcomeKind;
import io.fencelog.avro.Write;
import io.fencelog.coordinator.rules.Configuration;
import io.fencelog.coordinator.rules.Decision;
import io.fencelog.coordinator.rules.StepObserver;
import io.fencelog.coordinator.tools.admin.Configure.InForce;
import io.fencelog.coordinator.tools.history.Coverage.Point;
import io.fencelog.coordinator.tools.history.TokenOwners.Grant;
import io.fencelog.coordinator.tools.replay.Meter;
import io.fencelog.coordinator.tools.replay.Replay;
import io.fencelog.coordinator.tools.replay.Source;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Who did what, across resources, as JSON objects in log order.
 *
 * <p>Events and writes do not tell it all: a read, a wait or a change of the settings leaves
 * neither, and the grant that a transfer makes does not name who asked for it. So a search also
 * observes each command as the replay decides it, and gives it a row of its own unless the outputs
 * that it made tell of it. Nothing but the {@link TokenOwners} is kept from one record to the next.
 */
public final class Search {
  /** The outputs that tell of a command with this outcome. Others come about by the way. */
  private static final Map<OutcomeKind, Set<String>> TOLD_BY =
      Map.of(
          OutcomeKind.WRITTEN, Set.of("WRITTEN"),
          OutcomeKind.DELETED, Set.of("DELETED"),
          OutcomeKind.RELEASED, Set.of("RELEASED"),
          OutcomeKind.REVOKED, Set.of("REVOKED", "COOL_DOWN_ENDED"),
          OutcomeKind.COMMITTED, Set.of("WRITTEN", "DELETED", "TASK_SUBMITTED", "RELEASED"),
          OutcomeKind.SUBMITTED, Set.of("TASK_SUBMITTED"),
          OutcomeKind.RETRIED, Set.of("TASK_RETRIED"),
          OutcomeKind.PURGED, Set.of("PURGED"));

  /**
   * A command of the present record, which made the outputs with {@code from <= index < until}.
   *
   * @param covered whether it is about a name that is asked for
   */
  private record Ran(
      ObjectNode row, OutcomeKind outcome, long token, boolean covered, int from, int until) {}

  /** An event or a write of the present record. */
  private record Output(ObjectNode row, boolean covered) {
    String kind() {
      return row.path("kind").asText();
    }
  }

  private final Filter filter;
  private final TokenOwners grants;
  private final Consumer<ObjectNode> listener;
  private final List<Ran> commands = new ArrayList<>();
  private @Nullable SpanReplay progress;
  private int outputsSeen;
  private List<String> settings = List.of();

  private Search(Filter filter, TokenOwners grants, Consumer<ObjectNode> listener) {
    this.filter = filter;
    this.grants = grants;
    this.listener = listener;
  }

  public static Coverage run(
      Source source, Filter filter, Span span, Meter meter, Consumer<ObjectNode> listener) {
    try (var grants = new TokenOwners()) {
      return new Search(filter, grants, listener).run(source, span, meter);
    }
  }

  private Coverage run(Source source, Span span, Meter meter) {
    var observer =
        new StepObserver() {
          @Override
          public void decided(
              Command command,
              Outcome outcome,
              String principal,
              boolean authenticated,
              int outputs) {
            note(command, outcome, principal, authenticated, outputs);
            outputsSeen = outputs;
          }
        };
    try (var replay = new Replay(empty -> {}, observer)) {
      progress = new SpanReplay(source, replay, span, meter);
      return progress.run(
          decision -> {
            if (settings.isEmpty()) {
              settings =
                  lines(new InForce(replay.genesis().orElseThrow().getSettings(), replay.quotas()));
            }
            report(decision);
            commands.clear();
            outputsSeen = 0;
          });
    }
  }

  private void note(
      Command command, Outcome outcome, String principal, boolean authenticated, int outputs) {
    boolean refused = outcome.getKind() == OutcomeKind.REFUSED;
    String changes =
        command.getKind() == CommandKind.CONFIGURE && !refused ? changesOfSettings(outcome) : null;
    Point at = requireNonNull(progress).current();
    boolean routine =
        command.getKind() == CommandKind.TICK
            || (command.getKind() == CommandKind.RENEW && !filter.renewals());
    if (at == null || (routine && !refused)) {
      return;
    }
    // Whoever gets a lease by a transfer should see who sent it.
    if (!filter.hasPrincipal(principal) && outcome.getKind() != OutcomeKind.TRANSFERRED) {
      return;
    }
    ObjectNode row =
        CommandRows.of(command, outcome, at, filter)
            .put("principal", principal)
            .put("authenticated", authenticated);
    if (changes != null && changes.isEmpty()) {
      row.put("kind", "INSPECTED");
    } else if (changes != null) {
      row.put("kind", "CONFIGURED").put("message", changes);
    }
    long token = outcome.getToken() == null ? -1 : outcome.getToken();
    boolean covered = CommandRows.isCovered(command, outcome, filter);
    commands.add(new Ran(row, outcome.getKind(), token, covered, outputsSeen, outputs));
  }

  /** The settings that have new values, named as by {@code fencelog configure}. */
  private String changesOfSettings(Outcome applied) {
    List<String> before = settings;
    settings =
        lines(
            new InForce(
                Configuration.SETTINGS.decode(applied.getValue().array()), applied.getQuotas()));
    return settings.stream().filter(line -> !before.contains(line)).collect(joining(", "));
  }

  private static List<String> lines(InForce inForce) {
    return inForce.describe().replaceAll(" +", " ").lines().toList();
  }

  private void report(Decision decision) {
    decision.events().forEach(grants::note);
    if (requireNonNull(progress).current() == null) {
      return;
    }
    List<Output> outputs = outputsOf(decision);
    int next = 0;
    for (Ran command : commands) {
      List<Output> made = outputs.subList(command.from(), command.until());
      boolean told = isToldBy(command, made);
      made.forEach(output -> nameSender(command, output));
      outputs.subList(next, command.until()).forEach(this::report);
      next = command.until();
      report(new Output(command.row(), command.covered() && !told));
    }
    outputs.subList(next, outputs.size()).forEach(this::report);
  }

  private List<Output> outputsOf(Decision decision) {
    var outputs = new Output[decision.events().size() + decision.writes().size()];
    for (Event event : decision.events()) {
      boolean wanted =
          switch (event.getKind()) {
            case REFUSED -> false; // Its command's row says more.
            case AT_RISK, RECOVERED -> filter.renewals();
            default -> true;
          };
      outputs[event.getIndex()] =
          new Output(HistoryJson.of(event, null), wanted && isCovered(event));
    }
    for (Write write : decision.writes()) {
      outputs[write.getIndex()] =
          new Output(HistoryJson.of(write), filter.covers(write.getResource(), false));
    }
    return Arrays.asList(outputs);
  }

  private boolean isCovered(Event event) {
    return event.getResource() == null
        ? filter.coversNamespace()
        : filter.covers(event.getResource(), event.getSubtree() != null);
  }

  /** Whether a command's outputs tell of it. Where one of the two lacks a field, it is added. */
  private static boolean isToldBy(Ran command, List<Output> outputs) {
    boolean told = false;
    for (Output output : outputs) {
      ObjectNode row = output.row();
      boolean itsGrant =
          output.kind().startsWith(EventKind.GRANTED.name())
              && row.path("token").asLong() == command.token()
              && row.path("holder").equals(command.row().path("holder"));
      if (output.kind().equals("REFUSED")) {
        command.row().set("index", row.get("index"));
      } else if (itsGrant && command.outcome() == OutcomeKind.TRANSFERRED) {
        row.set("command", command.row().get("command"));
        row.set("actor", command.row().get("principal"));
        row.set("authenticated", command.row().get("authenticated"));
        told = true;
      } else {
        told |=
            (itsGrant && command.outcome() == OutcomeKind.GRANTED)
                || TOLD_BY.getOrDefault(command.outcome(), Set.of()).contains(output.kind());
      }
    }
    return told;
  }

  /** Adds what an event does not say of the holder's command that caused it. */
  private void nameSender(Ran command, Output output) {
    ObjectNode row = output.row();
    if (output.kind().equals("TASK_SUBMITTED") && command.outcome() == OutcomeKind.COMMITTED) {
      Grant grant = requireNonNull(grantOf(command.row()));
      row.put("holder", grant.holder()).set("token", command.row().get("token"));
    } else if (output.kind().equals("TASK_FINISHED")
        || row.path("cause").asText().equals("RELEASED")) {
      // The event says whether the acquire was authenticated, and the release may not have been.
      row.set("authenticated", command.row().get("authenticated"));
    }
  }

  private void report(Output output) {
    if (!output.covered()) {
      return;
    }
    ObjectNode row = output.row();
    Grant grant = grantOf(row);
    if (grant != null) {
      row.putIfAbsent("holder", row.textNode(grant.holder()));
      HistoryJson.via(grant.resource(), row.path("resource").asText(), row);
    }
    if (filter.keeps(row, grant == null ? null : grant.holder())) {
      listener.accept(row);
    }
  }

  private @Nullable Grant grantOf(ObjectNode row) {
    return row.has("resource") && row.has("token")
        ? grants.find(row.path("resource").asText(), row.path("token").asLong())
        : null;
  }
}
