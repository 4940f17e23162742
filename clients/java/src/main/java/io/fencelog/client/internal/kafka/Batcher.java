package io.fencelog.client.internal.kafka;

import io.fencelog.avro.Code;
import io.fencelog.avro.CommandKind;
import io.fencelog.avro.Outcome;
import io.fencelog.avro.OutcomeKind;
import io.fencelog.schemas.RuleVersion;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Decides what is sent when: batching, flow control, resends and timeouts. It does no I/O and
 * completes no future, and its owner guards it with a lock.
 *
 * <p>Batching adds no linger time. An idle batcher sends a command at once. While the broker has
 * yet to acknowledge an earlier record, or two requests await their replies, commands accumulate
 * and are then sent together. A record costs Kafka about the same however many commands it has.
 *
 * <p>The log is decided in order, so a flood of writes could delay a renewal until its lease
 * expires. The batcher therefore allows only a window of unanswered commands in the log, and
 * renewals bypass both the window and the queue. A flood then delays a renewal by at most one
 * window and one acknowledgement. A command's share of the window reflects how long it delays later
 * commands: its size, the names that it lists and, for a read, the value in its reply.
 */
final class Batcher {
  static final int MAX_COMMANDS = 256;
  static final long MAX_BATCH_BYTES = 384 << 10;
  static final long WINDOW_BYTES = 3 << 20;

  /** The queue size above which callers that can block are made to wait. */
  static final long ROOM_BYTES = 16 << 20;

  /** One request can be on its way through the broker while the one before it is being decided. */
  private static final int PIPELINE_DEPTH = 2;

  private static final long SMALLEST_WINDOW_BYTES = WINDOW_BYTES / 16;
  private static final long SLOW_ANSWER = TimeUnit.MILLISECONDS.toNanos(250);
  private static final long FIRST_RESEND = TimeUnit.SECONDS.toNanos(1);
  private static final int MAX_DOUBLINGS = 3;
  private static final long LIMIT_MEMORY = TimeUnit.MINUTES.toNanos(1);

  private record Sender(String principal, boolean authenticated) {}

  private final boolean releasesFirst;
  private final FairQueue urgent = new FairQueue();

  /**
   * Urgent commands on sets. Each may cost as much as a thousand renewals, so they bypass the
   * ordinary queue but share the window with it.
   */
  private final FairQueue urgentSets = new FairQueue();

  private final FairQueue queue = new FairQueue();
  private final Map<Long, Batch> unanswered = new LinkedHashMap<>();
  private final List<Batch> resends = new ArrayList<>();

  /**
   * The unanswered requests that were first sent since the last sweep. Only these fill the
   * pipeline, so a lost reply holds up other commands for one sweep and not until its resend.
   */
  private final Set<Batch> recent = new HashSet<>();

  private long queuedBytes;
  private long unansweredLoad;
  private long window = WINDOW_BYTES;
  private int unacknowledged;
  private long batches;
  private RuleVersion version = RuleVersion.V1;
  private int maxCommands = MAX_COMMANDS;
  private long limitedAt;

  /**
   * How much more of the window {@code urgentSets} has used than {@code queue}, while both had
   * commands waiting.
   */
  private long setsLead;

  /** The expected size of a read's value: the largest recent size, which decays with each read. */
  private long valueBytes;

  private Batcher(boolean releasesFirst) {
    this.releasesFirst = releasesFirst;
  }

  /** A batcher for one program, whose release must not overtake the writes that it made earlier. */
  static Batcher inCallOrder() {
    return new Batcher(false);
  }

  /** A batcher for independent callers. A release by token has the same priority as a renewal. */
  static Batcher releasesFirst() {
    return new Batcher(true);
  }

  /** Sets the log's rule version, which decides what may share a request. */
  void logIsAt(RuleVersion known) {
    version = known;
  }

  boolean hasRoom() {
    return queuedBytes < ROOM_BYTES;
  }

  boolean isEmpty() {
    return queuedBytes == 0 && unanswered.isEmpty();
  }

  /** Queues a command unless the queue is full. Renewals and releases have a higher limit. */
  boolean offer(PendingCommand pending) {
    boolean vital = pending.isRenewal() || pending.command.getKind() == CommandKind.RELEASE;
    if (queuedBytes >= (vital ? 8 : 4) * ROOM_BYTES) {
      return false;
    }
    queueFor(pending).addLast(pending);
    queuedBytes += pending.bytes;
    return true;
  }

  private FairQueue queueFor(PendingCommand pending) {
    if (pending.isRenewal() || (releasesFirst && pending.isReleaseByToken())) {
      return pending.command.getResources() == null ? urgent : urgentSets;
    }
    return queue;
  }

  /** Puts answered commands back at the front, to go in new requests. */
  void retry(List<PendingCommand> commands) {
    for (int i = commands.size() - 1; i >= 0; i--) {
      PendingCommand pending = commands.get(i);
      queueFor(pending).addFirst(pending);
      queuedBytes += pending.bytes;
    }
  }

  /**
   * Halves the batch size after a request of this many commands was refused as too large. The
   * reduction is temporary, because an operator may raise the namespace's limit.
   */
  void tooMany(int commands, long now) {
    maxCommands = Math.max(1, Math.min(maxCommands, commands / 2));
    limitedAt = now;
  }

  boolean hasWork() {
    boolean open = unansweredLoad < window && !(queue.isEmpty() && urgentSets.isEmpty());
    if (unacknowledged == 0) {
      boolean gathering =
          recent.size() >= PIPELINE_DEPTH && queue.size() < maxCommands && urgentSets.isEmpty();
      return (open && !gathering) || !urgent.isEmpty() || !resends.isEmpty();
    }
    return open && queue.size() >= maxCommands;
  }

  /** The requests to send now. Report each to {@link #acknowledged}, even if its send fails. */
  List<Batch> take() {
    var ready = new ArrayList<Batch>();
    var filling = new HashMap<Sender, Batch>();
    while (!urgent.isEmpty()) {
      place(urgent.removeFirst(), filling, ready);
    }
    for (Batch batch : resends) {
      if (unanswered.containsKey(batch.number)) {
        ready.add(batch);
      }
    }
    resends.clear();
    while (unansweredLoad < window && !(queue.isEmpty() && urgentSets.isEmpty())) {
      boolean contended = !queue.isEmpty() && !urgentSets.isEmpty();
      boolean set = contended ? setsLead <= 0 : queue.isEmpty();
      long load = place((set ? urgentSets : queue).removeFirst(), filling, ready);
      setsLead = contended ? setsLead + (set ? load : -load) : 0;
    }
    unacknowledged += ready.size();
    return ready;
  }

  /** The producer is done with a request. If no reply comes, it is resent after a growing pause. */
  void acknowledged(Batch batch, long now) {
    batch.acknowledgedAt = now;
    unacknowledged--;
    batch.resendAt = now + (FIRST_RESEND << Math.min(batch.sends++, MAX_DOUBLINGS));
  }

  /**
   * Halves the window after a slow answer, and widens it again with each prompt one. How long a
   * window delays a renewal depends on the coordinator's speed, which is low on a small or
   * just-started host.
   */
  void pace(Batch answered, long now) {
    boolean slow = answered.sends > 0 && now - answered.acknowledgedAt > SLOW_ANSWER;
    window =
        slow
            ? Math.max(SMALLEST_WINDOW_BYTES, window / 2)
            : Math.min(WINDOW_BYTES, window + answered.load / 4);
  }

  /** As {@link #remove}, for a request whose reply has come. */
  @Nullable Batch answered(long number, List<Outcome> outcomes) {
    for (Outcome outcome : outcomes) {
      if (outcome.getKind() == OutcomeKind.FOUND
          || outcome.getAttempt() != null
          || outcome.getCode() == Code.NOT_FOUND) {
        long bytes = outcome.getValue() == null ? 0 : outcome.getValue().remaining();
        valueBytes = Math.max(bytes, valueBytes - valueBytes / 16);
      }
    }
    return remove(number);
  }

  /** Removes a request, or returns null if it has been answered or given up already. */
  @Nullable Batch remove(long number) {
    Batch batch = unanswered.remove(number);
    if (batch != null) {
      unansweredLoad -= batch.load;
      recent.remove(batch);
    }
    return batch;
  }

  /** Marks the resends that are due, and returns the commands whose time is up. */
  List<PendingCommand> sweep(long now) {
    if (now - limitedAt > LIMIT_MEMORY) {
      maxCommands = MAX_COMMANDS;
    }
    recent.clear();
    var expired = new ArrayList<PendingCommand>();
    for (FairQueue waiting : List.of(urgent, urgentSets, queue)) {
      waiting.removeIf(
          pending -> {
            boolean over = now >= pending.deadline;
            if (over) {
              expired.add(pending);
              queuedBytes -= pending.bytes;
            }
            return over;
          });
    }
    for (Batch batch : List.copyOf(unanswered.values())) {
      boolean wanted = false;
      for (PendingCommand pending : batch.commands) {
        if (now < pending.deadline) {
          wanted = true;
        } else if (!pending.answer.isDone()) {
          expired.add(pending);
        }
      }
      if (!wanted) {
        remove(batch.number);
        resends.remove(batch);
      } else if (now >= batch.resendAt) {
        batch.resendAt = Long.MAX_VALUE;
        resends.add(batch);
      }
    }
    return expired;
  }

  private long place(PendingCommand pending, Map<Sender, Batch> filling, List<Batch> ready) {
    queuedBytes -= pending.bytes;
    CommandKind kind = pending.command.getKind();
    boolean getsValue = kind == CommandKind.READ || kind == CommandKind.ACQUIRE_TASK;
    long load = pending.load() + (getsValue ? valueBytes : 0);
    var sender = new Sender(pending.call.principal(), pending.call.authenticated());
    Batch batch = filling.get(sender);
    boolean alone = pending.goesAlone(version);
    if (alone
        || batch == null
        || batch.commands.size() >= maxCommands
        || batch.competesWith(pending)
        || batch.load + load > MAX_BATCH_BYTES) {
      batch = new Batch(batches++, alone, version);
      unanswered.put(batch.number, batch);
      recent.add(batch);
      ready.add(batch);
      if (alone) {
        // Later commands must not join an earlier request, and so overtake this one.
        filling.remove(sender);
      } else {
        filling.put(sender, batch);
      }
    }
    batch.add(pending, load);
    unansweredLoad += load;
    return load;
  }
}
