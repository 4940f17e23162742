package io.fencelog.coordinator.simulation;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.fencelog.avro.Event;
import io.fencelog.avro.EventKind;
import io.fencelog.avro.LeaseInfo;
import io.fencelog.avro.Outcome;
import io.fencelog.avro.OutcomeKind;
import io.fencelog.avro.Reply;
import io.fencelog.avro.Write;
import io.fencelog.coordinator.rules.Decision;
import io.fencelog.coordinator.rules.LogRecord;
import io.fencelog.coordinator.rules.Rules;
import io.fencelog.coordinator.rules.Store;
import io.fencelog.coordinator.testing.MemoryStore;
import java.nio.ByteBuffer;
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

  final TaskInvariants tasks = new TaskInvariants(this::isKept, this::saw);
  final CommitInvariants commits = new CommitInvariants();
  final EntryInvariants entries = new EntryInvariants();

  private final IdentityHashMap<LogRecord, Decision> firstDecisions = new IdentityHashMap<>();
  private final Map<String, Long> highest = new HashMap<>();
  private final Map<String, Long> live = new HashMap<>();
  private final Map<String, Long> coolingUntil = new HashMap<>();
  private final Set<String> purged = new HashSet<>();
  private final Map<ByteBuffer, Long> tokenOfValue = new HashMap<>();
  private final Map<ByteBuffer, Boolean> writeAnswers = new HashMap<>();
  private final Map<String, List<Outcome>> answers = new HashMap<>();
  private final Set<ByteBuffer> accepted = new HashSet<>();
  private final Set<String> takenAway = new HashSet<>();
  private long previousTime;
  private long previousPosition;

  static void require(boolean holds, String invariant, Object evidence) {
    if (!holds) {
      throw new AssertionError(invariant + ": " + evidence);
    }
  }

  void saw(String what) {
    seen.merge(what, 1L, Long::sum);
  }

  /** A value that no other write has, for a client that holds this token. */
  ByteBuffer newValue(long token) {
    ByteBuffer value = ByteBuffer.wrap(("v" + tokenOfValue.size()).getBytes(UTF_8));
    tokenOfValue.put(value, token);
    return value;
  }

  void decided(LogRecord record, long logTime, Decision decision) {
    Decision first = firstDecisions.putIfAbsent(record, decision);
    if (first != null) {
      seen.merge("decided again after a crash", 1L, Long::sum);
      require(same(first, decision), "an answer is final", decision);
      return;
    }
    List<Outcome> outcomes = firstOutcomes(decision);
    List<LeaseInfo> listed = outcomes.isEmpty() ? null : outcomes.get(0).getLeases();
    Map<String, Long> liveBefore = listed == null ? null : Map.copyOf(live);
    tasks.begin(logTime, outcomes);
    var outputs = new TreeMap<Integer, Runnable>();
    decision.events().forEach(event -> outputs.put(event.getIndex(), () -> happened(event)));
    decision.writes().forEach(write -> outputs.put(write.getIndex(), () -> accepted(write)));
    outputs.values().forEach(Runnable::run);
    if (listed != null) {
      checkLeases(listed, liveBefore);
    }
    commits.check(decision);
    entries.end();
    tasks.end();
    previousTime = logTime;
    previousPosition = record.offset();
  }

  /** A lease that began or ended in the list's own step may be in it or not. */
  private void checkLeases(List<LeaseInfo> listed, Map<String, Long> before) {
    saw("pages of leases");
    Map<String, Long> missing = new HashMap<>(before);
    missing.entrySet().retainAll(live.entrySet());
    for (LeaseInfo lease : listed) {
      Long token = lease.getToken();
      String resource = lease.getResource();
      require(
          token.equals(before.get(resource)) || token.equals(live.get(resource)),
          "lists agree",
          lease);
      missing.remove(resource);
    }
    require(missing.isEmpty(), "lists agree", missing);
  }

  /** The outcomes of a step's request, unless that is a retry. */
  private static List<Outcome> firstOutcomes(Decision step) {
    Reply reply = step.deliveries().isEmpty() ? null : step.deliveries().get(0).reply();
    return reply == null || reply.getRequestId() == null || reply.getRepeat()
        ? List.of()
        : reply.getOutcomes();
  }

  /**
   * Whether the queue may pass a task over. A step runs its commands before it settles what is due,
   * so they may still meet a cool-down that has just ended. And a resource that the last step
   * granted or purged may have waiters that this step has yet to serve.
   */
  private boolean isKept(String resource) {
    return live.containsKey(resource)
        || coolingUntil.getOrDefault(resource, 0L) > previousTime
        || highest.getOrDefault(resource, -1L) >= previousPosition;
  }

  private void happened(Event event) {
    Object detail = event.getCode() != null ? event.getCode() : event.getCause();
    boolean byKind = event.getKind().compareTo(EventKind.COOL_DOWN_ENDED) >= 0;
    saw(detail == null || byKind ? event.getKind().name() : detail.toString());
    String resource = event.getResource();
    switch (event.getKind()) {
      case GRANTED -> {
        require(event.getToken() > highest.getOrDefault(resource, 0L), "tokens rise", event);
        highest.put(resource, event.getToken());
        require(live.put(resource, event.getToken()) == null, "one holder", event);
        long cooledAt = coolingUntil.getOrDefault(resource, 0L);
        require(event.getLogTime() >= cooledAt, "no grant before its time", event);
        if (purged.remove(resource)) {
          saw("granted after a purge");
        }
      }
      case RELEASED, EXPIRED -> {
        require(live.remove(resource, event.getToken()), "one holder", event);
        if (event.getCoolDownMs() != null) {
          saw("cool-downs");
          coolingUntil.put(resource, event.getLogTime() + event.getCoolDownMs());
        }
      }
      case COOL_DOWN_ENDED -> coolingUntil.remove(resource);
      case TASK_FINISHED ->
          require(
              event.getToken().equals(live.get(resource)), "finished once, by its holder", event);
      case PURGED -> {
        boolean cooling = event.getLogTime() < coolingUntil.getOrDefault(resource, 0L);
        require(!live.containsKey(resource) && !cooling, "a purge spares what is in use", event);
        highest.put(resource, event.getPosition()); // Its deletes have that token.
        purged.add(resource);
        entries.purged(resource);
      }
      case REVOKED, TRANSFERRED -> {
        require(live.remove(resource, event.getToken()), "one holder", event);
        takenAway.add(resource + event.getToken());
      }
      case MALFORMED -> require(false, "clients are understood", event);
      default -> {}
    }
    tasks.happened(event);
  }

  private void accepted(Write write) {
    saw(write.getKind().name());
    if (Boolean.TRUE.equals(write.getLastInCommit())) {
      saw("commits");
    }
    ByteBuffer value = write.getValue();
    if (value != null) {
      require(
          tokenOfValue.get(value).equals(live.get(write.getResource())), "no stale write", write);
      require(accepted.add(value), "once", write);
    }
    entries.changed(write);
  }

  /** A list is decided anew for each retry, so only the other outcomes must stay the same. */
  void told(Reply reply) {
    List<Outcome> outcomes =
        reply.getOutcomes().stream().filter(each -> each.getKind() != OutcomeKind.LISTED).toList();
    List<Outcome> first = answers.putIfAbsent(reply.getRequestId(), outcomes);
    require(first == null || first.equals(outcomes), "an answer is final", reply);
  }

  void writeAnswered(ByteBuffer value, boolean written) {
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

  /** Only the log's settings and progress may be left, and the memory of requests and tickets. */
  void checkPurged(Store store) {
    store.scan(
        new byte[0],
        new byte[] {-1},
        (key, row) -> {
          require("GVBPMT".indexOf(key[0]) >= 0, "a purge leaves no row", new String(key, UTF_8));
          return true;
        });
  }

  /** Once the faults and the work have stopped, and nothing more happens. */
  void checkEnd(List<LogRecord> log, List<Decision> published) {
    require(live.isEmpty(), "nothing is held for ever", live);
    require(log.size() == published.size(), "every record is decided", published.size());
    var replay = new Rules(new MemoryStore());
    Set<ByteBuffer> values = new HashSet<>();
    for (int i = 0; i < log.size(); i++) {
      require(same(replay.apply(log.get(i)), published.get(i)), "replay", published.get(i));
      for (Write write : published.get(i).writes()) {
        require(write.getValue() == null || values.add(write.getValue()), "once", write);
      }
    }
    writeAnswers.forEach(
        (value, written) ->
            require(
                written == values.contains(value),
                "an answer is final",
                UTF_8.decode(value.duplicate())));
  }

  private static boolean same(Decision one, Decision other) {
    return one.events().equals(other.events())
        && one.writes().equals(other.writes())
        && one.deliveries().equals(other.deliveries());
  }
}
