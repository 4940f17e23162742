package io.fencelog.coordinator.simulation;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.fencelog.avro.Event;
import io.fencelog.avro.Outcome;
import io.fencelog.avro.Reply;
import io.fencelog.avro.Write;
import io.fencelog.coordinator.rules.Decision;
import io.fencelog.coordinator.rules.LogRecord;
import io.fencelog.coordinator.rules.Rules;
import io.fencelog.coordinator.testing.MemoryStore;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;

/** The promises, each under its name, judged only by what the service and the clients give out. */
final class Invariants {
  /** How often each kind of thing happened, to show that a run was not idle. */
  final Map<String, Long> seen = new TreeMap<>();

  private final IdentityHashMap<LogRecord, Decision> firstDecisions = new IdentityHashMap<>();
  private final Map<String, Long> highest = new HashMap<>();
  private final Map<String, Long> live = new HashMap<>();
  private final Map<String, Long> versions = new HashMap<>();
  private final Map<String, Long> tokenOfValue = new HashMap<>();
  private final Map<String, Boolean> writeAnswers = new HashMap<>();
  private final Map<String, List<Outcome>> answers = new HashMap<>();
  private final Set<String> accepted = new HashSet<>();
  private final Set<String> takenAway = new HashSet<>();

  private static void require(boolean holds, String invariant, Object evidence) {
    if (!holds) {
      throw new AssertionError(invariant + ": " + evidence);
    }
  }

  /** A value that no other write has, for a client that holds this token. */
  String newValue(long token) {
    String value = "v" + tokenOfValue.size();
    tokenOfValue.put(value, token);
    return value;
  }

  void decided(LogRecord record, Decision decision) {
    Decision first = firstDecisions.putIfAbsent(record, decision);
    if (first != null) {
      seen.merge("decided again after a crash", 1L, Long::sum);
      require(same(first, decision), "an answer is final", decision);
      return;
    }
    var outputs = new TreeMap<Integer, Runnable>();
    decision.events().forEach(event -> outputs.put(event.getIndex(), () -> happened(event)));
    decision.writes().forEach(write -> outputs.put(write.getIndex(), () -> accepted(write)));
    outputs.values().forEach(Runnable::run);
  }

  private void happened(Event event) {
    Object detail = event.getCode() != null ? event.getCode() : event.getCause();
    seen.merge(detail != null ? detail.toString() : event.getKind().name(), 1L, Long::sum);
    String resource = event.getResource();
    switch (event.getKind()) {
      case GRANTED -> {
        require(event.getToken() > highest.getOrDefault(resource, 0L), "tokens rise", event);
        highest.put(resource, event.getToken());
        require(live.put(resource, event.getToken()) == null, "one holder", event);
      }
      case RELEASED, EXPIRED ->
          require(live.remove(resource, event.getToken()), "one holder", event);
      case REVOKED, TRANSFERRED -> {
        require(live.remove(resource, event.getToken()), "one holder", event);
        takenAway.add(resource + event.getToken());
      }
      case MALFORMED -> require(false, "clients are understood", event);
      default -> {}
    }
  }

  private void accepted(Write write) {
    seen.merge("WRITTEN", 1L, Long::sum);
    String value = value(write);
    require(tokenOfValue.get(value).equals(live.get(write.getResource())), "no stale write", write);
    require(accepted.add(value), "once", write);
    long next = versions.merge(write.getResource(), 1L, Long::sum);
    require(write.getVersion() == next, "versions count up", write);
  }

  void told(Reply reply) {
    List<Outcome> first = answers.putIfAbsent(reply.getRequestId(), reply.getOutcomes());
    require(first == null || first.equals(reply.getOutcomes()), "an answer is final", reply);
  }

  void writeAnswered(String value, boolean written) {
    writeAnswers.put(value, written);
  }

  /** A jump of the broker's clock may cost a lease 3 s, so a shorter grace then proves nothing. */
  void checkBeliefs(List<Worker> workers, boolean clockJumps) {
    List<String> believed = new ArrayList<>();
    for (Worker worker : workers) {
      Outcome grant = worker.belief();
      if (grant == null || (clockJumps && grant.getGraceMs() < 3_000)) {
        continue;
      }
      for (String resource : worker.resources()) {
        if (!takenAway.contains(resource + grant.getToken())) {
          require(!believed.contains(resource), "one believer", grant);
          believed.add(resource);
          require(grant.getToken().equals(live.get(resource)), "a believer holds", grant);
        }
      }
    }
  }

  /** Once the faults and the work have stopped, and nothing more happens. */
  void checkEnd(List<LogRecord> log, List<Decision> published) {
    require(live.isEmpty(), "nothing is held for ever", live);
    require(log.size() == published.size(), "every record is decided", published.size());
    var replay = new Rules(new MemoryStore());
    Set<String> values = new HashSet<>();
    for (int i = 0; i < log.size(); i++) {
      require(same(replay.apply(log.get(i)), published.get(i)), "replay", published.get(i));
      published.get(i).writes().forEach(write -> require(values.add(value(write)), "once", write));
    }
    writeAnswers.forEach(
        (value, written) ->
            require(written == values.contains(value), "an answer is final", value));
  }

  private static boolean same(Decision one, Decision other) {
    return one.events().equals(other.events())
        && one.writes().equals(other.writes())
        && one.deliveries().equals(other.deliveries());
  }

  private static String value(Write write) {
    return new String(write.getValue().array(), UTF_8);
  }
}
