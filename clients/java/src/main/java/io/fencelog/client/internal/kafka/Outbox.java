package io.fencelog.client.internal.kafka;

import io.fencelog.avro.CommandKind;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Decides what is sent when: batching, flow control, resends and timeouts. It does no I/O and
 * completes no future, and its owner guards it with a lock.
 *
 * <p>Nothing waits for a batch to fill. An idle outbox sends a command at once; while the broker
 * has yet to acknowledge an earlier record, commands gather and then leave together. Only a window
 * of unanswered commands is let into the log, and renewals go round both it and the queue, so a
 * flood of writes delays a renewal by one window and one acknowledgement at most.
 */
final class Outbox {
  static final int MAX_COMMANDS = 256;
  static final long MAX_BATCH_BYTES = 384 << 10;
  static final long WINDOW_BYTES = 3 << 20;

  /** Above this, callers that can wait are made to. */
  static final long ROOM_BYTES = 16 << 20;

  private static final long FIRST_RESEND = TimeUnit.SECONDS.toNanos(1);
  private static final int MAX_DOUBLINGS = 3;
  private static final long LIMIT_MEMORY = TimeUnit.MINUTES.toNanos(1);

  private record Sender(String principal, boolean authenticated) {}

  private final Deque<Pending> renewals = new ArrayDeque<>();
  private final Deque<Pending> queue = new ArrayDeque<>();
  private final Map<Long, Batch> unanswered = new LinkedHashMap<>();
  private final List<Batch> resends = new ArrayList<>();
  private long queuedBytes;
  private long unansweredBytes;
  private int unacknowledged;
  private long batches;
  private int maxCommands = MAX_COMMANDS;
  private long limitedAt;

  boolean hasRoom() {
    return queuedBytes < ROOM_BYTES;
  }

  boolean isEmpty() {
    return queuedBytes == 0 && unanswered.isEmpty();
  }

  /** Queues a command unless the queue is full. What keeps or frees a lease is refused last. */
  boolean offer(Pending pending) {
    boolean vital = pending.isRenewal() || pending.command.getKind() == CommandKind.RELEASE;
    if (queuedBytes >= (vital ? 8 : 4) * ROOM_BYTES) {
      return false;
    }
    // A release keeps its place, so that it does not overtake its lease's writes.
    (pending.isRenewal() ? renewals : queue).addLast(pending);
    queuedBytes += pending.bytes;
    return true;
  }

  /** Puts answered commands back at the front, to go in new requests. */
  void retry(List<Pending> commands) {
    for (int i = commands.size() - 1; i >= 0; i--) {
      Pending pending = commands.get(i);
      (pending.isRenewal() ? renewals : queue).addFirst(pending);
      queuedBytes += pending.bytes;
    }
  }

  /** A request of this many commands was too large. The limit may be raised, so this wears off. */
  void tooMany(int commands, long now) {
    maxCommands = Math.max(1, Math.min(maxCommands, commands / 2));
    limitedAt = now;
  }

  boolean hasWork() {
    boolean open = !queue.isEmpty() && unansweredBytes < WINDOW_BYTES;
    if (unacknowledged == 0) {
      return open || !renewals.isEmpty() || !resends.isEmpty();
    }
    return open && queue.size() >= maxCommands;
  }

  /** The requests to send now. Report each to {@link #acknowledged}, whatever becomes of it. */
  List<Batch> take() {
    var ready = new ArrayList<Batch>();
    var filling = new HashMap<Sender, Batch>();
    while (!renewals.isEmpty()) {
      place(renewals.removeFirst(), filling, ready);
    }
    for (Batch batch : resends) {
      if (unanswered.containsKey(batch.number)) {
        ready.add(batch);
      }
    }
    resends.clear();
    while (!queue.isEmpty() && unansweredBytes < WINDOW_BYTES) {
      place(queue.removeFirst(), filling, ready);
    }
    unacknowledged += ready.size();
    return ready;
  }

  /** The producer is done with a request. If no reply comes, it is resent after a growing pause. */
  void acknowledged(Batch batch, long now) {
    unacknowledged--;
    batch.resendAt = now + (FIRST_RESEND << Math.min(batch.sends++, MAX_DOUBLINGS));
  }

  /** Removes a request, or returns null if it has been answered or given up already. */
  @Nullable Batch remove(long number) {
    Batch batch = unanswered.remove(number);
    if (batch != null) {
      unansweredBytes -= batch.bytes;
    }
    return batch;
  }

  /** Marks the resends that are due, and returns the commands whose time is up. */
  List<Pending> sweep(long now) {
    if (now - limitedAt > LIMIT_MEMORY) {
      maxCommands = MAX_COMMANDS;
    }
    var expired = new ArrayList<Pending>();
    for (Deque<Pending> waiting : List.of(renewals, queue)) {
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
      for (Pending pending : batch.commands) {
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

  private void place(Pending pending, Map<Sender, Batch> filling, List<Batch> ready) {
    queuedBytes -= pending.bytes;
    var sender = new Sender(pending.call.principal(), pending.call.authenticated());
    Batch batch = filling.get(sender);
    boolean alone = pending.call.idempotencyKey() != null;
    if (alone
        || batch == null
        || batch.commands.size() >= maxCommands
        || batch.bytes + pending.bytes > MAX_BATCH_BYTES) {
      batch = new Batch(batches++);
      unanswered.put(batch.number, batch);
      ready.add(batch);
      if (alone) {
        // Later commands must not join an earlier request, and so overtake this one.
        filling.remove(sender);
      } else {
        filling.put(sender, batch);
      }
    }
    batch.add(pending);
    unansweredBytes += pending.bytes;
  }
}
