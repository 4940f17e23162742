package io.fencelog.client.internal.kafka;

import io.fencelog.avro.Code;
import io.fencelog.avro.Command;
import io.fencelog.avro.Outcome;
import io.fencelog.avro.Reply;
import io.fencelog.client.FencelogException;
import io.fencelog.client.UnavailableException;
import io.fencelog.client.internal.Answer;
import io.fencelog.client.internal.Call;
import io.fencelog.schemas.RuleVersion;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import org.apache.kafka.common.errors.AuthenticationException;
import org.apache.kafka.common.errors.AuthorizationException;
import org.apache.kafka.common.errors.RecordTooLargeException;
import org.apache.kafka.common.errors.RetriableException;
import org.jspecify.annotations.Nullable;

/**
 * A thread-safe wrapper of the {@link Batcher}, shared by callers, the sending thread and the
 * receiving thread. Encoding, I/O and the completion of futures all happen outside its lock.
 */
final class Dispatcher {
  private final long origin = System.nanoTime();
  private final Batcher batcher;
  private final ReentrantLock lock = new ReentrantLock();
  private final Condition work = lock.newCondition();
  private final Condition drained = lock.newCondition();
  private volatile boolean roomy = true;
  private volatile boolean closed;
  private boolean open;

  Dispatcher(Batcher batcher) {
    this.batcher = batcher;
  }

  CompletableFuture<Answer> submit(Command command, Call call, Map<String, byte[]> headers) {
    var pending = new PendingCommand(command, call, headers, now());
    if (pending.refusal != null) {
      return CompletableFuture.completedFuture(pending.refusal);
    }
    if (!locked(() -> !closed && batcher.offer(pending))) {
      pending.answer.completeExceptionally(
          new UnavailableException(
              closed
                  ? "the client is closed, so the command was not sent"
                  : "too many commands are waiting for an answer, so this one was not sent"));
    }
    return pending.answer;
  }

  /** Starts sending commands. Call it once replies can be received and the schemas are known. */
  void open(RuleVersion version) {
    change(
        () -> {
          batcher.logIsAt(version);
          open = true;
        });
  }

  boolean isBusy() {
    return !locked(batcher::isEmpty);
  }

  boolean awaitRoom(Duration timeout) throws InterruptedException {
    return roomy || await(batcher::hasRoom, timeout);
  }

  boolean awaitEmpty(Duration timeout) throws InterruptedException {
    return await(batcher::isEmpty, timeout);
  }

  /** Blocks until there is something to send. Null once closed. */
  @Nullable List<Batch> take() {
    lock.lock();
    try {
      while (!closed && !(open && batcher.hasWork())) {
        work.awaitUninterruptibly();
      }
      return closed ? null : batcher.take();
    } finally {
      signalAndUnlock();
    }
  }

  /** Refuses a request that cannot be sent. */
  void refuse(Batch batch, String message) {
    locked(
        () -> {
          batcher.acknowledged(batch, now());
          return batcher.remove(batch.number);
        });
    settle(batch, List.of(Answer.refusal(Code.INVALID, message).outcome()), -1, false);
  }

  /** Handles the producer's result for a request. The error is null if the send succeeded. */
  void produced(Batch batch, @Nullable Exception error) {
    boolean hopeless = error != null && !(error instanceof RetriableException);
    locked(
        () -> {
          batcher.acknowledged(batch, now());
          return hopeless && batcher.remove(batch.number) != null;
        });
    if (error instanceof RecordTooLargeException) {
      String message = "the command is too large for a Kafka record";
      settle(batch, List.of(Answer.refusal(Code.TOO_LARGE, message).outcome()), -1, false);
    } else if (error != null && hopeless) {
      String message = "cannot send to Kafka: " + KafkaSettings.rootMessage(error);
      // Only a denial of the first send proves that the request is not in the log. After any other
      // error, or after an earlier send, the outcome is unknown.
      boolean denied =
          error instanceof AuthorizationException || error instanceof AuthenticationException;
      var failure =
          closed || batch.sends > 1 || !denied
              ? new UnavailableException(message, error)
              : new FencelogException(message, error);
      batch.commands.forEach(pending -> pending.answer.completeExceptionally(failure));
    }
  }

  void replied(long number, Reply reply) {
    Batch batch =
        locked(
            () -> {
              Batch answered = batcher.answered(number, reply.getOutcomes());
              if (answered != null) {
                batcher.pace(answered, now());
              }
              return answered;
            });
    if (batch != null) {
      settle(batch, reply.getOutcomes(), reply.getPosition(), reply.getRepeat());
    }
  }

  /** Fails the commands that have timed out, with the likely cause from {@code trouble}. */
  void sweep(Supplier<String> trouble) {
    fail(locked(() -> batcher.sweep(now())), trouble);
  }

  void close() {
    List<PendingCommand> abandoned =
        locked(
            () -> {
              closed = true;
              work.signalAll();
              return batcher.sweep(Long.MAX_VALUE);
            });
    fail(abandoned, () -> "the client was closed");
  }

  private void settle(Batch batch, List<Outcome> outcomes, long position, boolean repeat) {
    int size = batch.commands.size();
    if (size > 1 && outcomes.stream().allMatch(outcome -> outcome.getCode() == Code.TOO_LARGE)) {
      change(() -> batcher.tooMany(size, now()));
      retry(batch.commands);
      return;
    }
    var again = new ArrayList<PendingCommand>();
    for (int i = 0; i < size; i++) {
      PendingCommand pending = batch.commands.get(i);
      Outcome outcome = outcomes.get(outcomes.size() == size ? i : 0);
      if (outcome.getCode() == Code.TRY_AGAIN) {
        pending.attempt++;
        again.add(pending);
      } else {
        Long first = outcome.getFirstPosition();
        pending.answer.complete(
            first == null
                ? new Answer(outcome, position, repeat)
                : new Answer(outcome, first, true));
      }
    }
    if (!again.isEmpty()) {
      retry(again);
    }
  }

  private void retry(List<PendingCommand> commands) {
    change(() -> batcher.retry(commands));
    if (closed) {
      // These commands were requeued after the close, and no sweep will follow, so fail them now.
      close();
    }
  }

  private static void fail(List<PendingCommand> commands, Supplier<String> trouble) {
    if (!commands.isEmpty()) {
      var error =
          new UnavailableException("no answer, so the outcome is unknown: " + trouble.get());
      commands.forEach(pending -> pending.answer.completeExceptionally(error));
    }
  }

  private boolean await(BooleanSupplier condition, Duration timeout) throws InterruptedException {
    lock.lock();
    try {
      long left = timeout.toNanos();
      while (!closed && !condition.getAsBoolean()) {
        if (left <= 0) {
          return false;
        }
        left = drained.awaitNanos(left);
      }
      return true;
    } finally {
      lock.unlock();
    }
  }

  private void change(Runnable change) {
    lock.lock();
    try {
      change.run();
    } finally {
      signalAndUnlock();
    }
  }

  private <T extends @Nullable Object> T locked(Supplier<T> change) {
    lock.lock();
    try {
      return change.get();
    } finally {
      signalAndUnlock();
    }
  }

  private void signalAndUnlock() {
    if (open && batcher.hasWork()) {
      work.signal();
    }
    boolean room = batcher.hasRoom();
    if (room != roomy || closed || batcher.isEmpty()) {
      roomy = room;
      drained.signalAll();
    }
    lock.unlock();
  }

  private long now() {
    return System.nanoTime() - origin;
  }
}
