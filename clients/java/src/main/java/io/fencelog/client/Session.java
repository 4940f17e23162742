package io.fencelog.client;

import io.fencelog.avro.Code;
import io.fencelog.avro.Command;
import io.fencelog.avro.Outcome;
import io.fencelog.client.internal.Answer;
import io.fencelog.client.internal.Call;
import io.fencelog.client.internal.ClientTransport;
import io.fencelog.client.internal.Commands;
import io.fencelog.client.internal.ContextLoader;
import io.fencelog.client.internal.Refusals;
import io.fencelog.client.internal.Threads;
import io.fencelog.client.internal.lease.Keepers;
import io.fencelog.schemas.Protocol;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The state that a client's handles share, and the executors that keep the user's code off the
 * client's own threads.
 *
 * <p>The transport's futures complete on its receiving thread. A blocking call waits on them
 * directly. An asynchronous call gets a second future, completed in a pool, so that nothing a user
 * chains to it can delay a reply or a renewal. Listeners get threads of their own on demand, so
 * that nothing can delay the report of a lost lease. Both pools drop to zero threads when idle.
 * They are therefore never shut down, and cannot reject a completion that comes after the client
 * has closed.
 */
final class Session {
  private static final Logger log = LoggerFactory.getLogger(Fencelog.class);
  static final Duration WORK_PATIENCE = Duration.ofSeconds(30);
  private static final Duration ANSWER_PATIENCE = Duration.ofSeconds(5);

  final ClientTransport transport;
  final Keepers keepers;
  final Call call;
  final Set<Lease> leases = ConcurrentHashMap.newKeySet();
  final Set<WorkLoop> workLoops = ConcurrentHashMap.newKeySet();
  final List<Consumer<Duration>> renewalListeners = new CopyOnWriteArrayList<>();
  final Executor listeners =
      new ThreadPoolExecutor(
          0,
          Integer.MAX_VALUE,
          10,
          TimeUnit.SECONDS,
          new SynchronousQueue<>(),
          Threads.named("fencelog-listener"));
  private final ContextLoader loader = ContextLoader.ofCaller();
  final Executor completions =
      new ForkJoinPool(
          Math.max(2, Runtime.getRuntime().availableProcessors()),
          pool -> loader.giveTo(ForkJoinPool.defaultForkJoinWorkerThreadFactory.newThread(pool)),
          null,
          true);
  private final SerialListeners renewals = new SerialListeners(listeners);
  private volatile boolean closed;

  Session(ClientTransport transport, Keepers keepers, Call call) {
    this.transport = transport;
    this.keepers = keepers;
    this.call = call;
  }

  boolean isClosed() {
    return closed;
  }

  void requireOpen() {
    if (closed) {
      throw new IllegalStateException("the client is closed");
    }
  }

  /** Blocks while too many commands are queued. */
  void awaitRoom() throws InterruptedException {
    requireOpen();
    if (!transport.awaitRoom(call.timeout())) {
      throw new UnavailableException(
          "earlier commands are not being answered, so this one was not sent");
    }
  }

  /**
   * Sends a command. The future completes on the receiving thread, so pass it to {@link #await} or
   * {@link #async} rather than to the user.
   */
  CompletableFuture<Answer> send(Command command, @Nullable String idempotencyKey) {
    return whenRoom(() -> transport.send(command, call.withKey(idempotencyKey)));
  }

  /** Sends something once there is {@linkplain #awaitRoom room} for it. */
  CompletableFuture<Answer> whenRoom(Supplier<CompletableFuture<Answer>> send) {
    try {
      awaitRoom();
    } catch (InterruptedException e) {
      return CompletableFuture.failedFuture(interrupted(e));
    } catch (UnavailableException e) {
      return CompletableFuture.failedFuture(e);
    }
    return send.get();
  }

  /** Sends a command, waits for its outcome, and throws if that is a refusal. */
  <T> T ask(Command command, @Nullable String key, Function<Outcome, T> result) {
    return await(send(command, key), a -> result.apply(accepted(command, a).outcome()));
  }

  <T> CompletableFuture<T> askAsync(
      Command command, @Nullable String key, Function<Outcome, T> result) {
    return async(send(command, key), a -> result.apply(accepted(command, a).outcome()));
  }

  Optional<Entry> read(String resource, String key) {
    Command command = Commands.read(resource, key);
    return await(send(command, null), answer -> entry(command, answer));
  }

  CompletableFuture<Optional<Entry>> readAsync(String resource, String key) {
    Command command = Commands.read(resource, key);
    return async(send(command, null), answer -> entry(command, answer));
  }

  private static Optional<Entry> entry(Command read, Answer answer) {
    return answer.refused(Code.NOT_FOUND)
        ? Optional.empty()
        : Optional.of(new Entry(accepted(read, answer).outcome()));
  }

  /** The outcomes of a command and of its repetitions from each cursor, sent as they are needed. */
  Stream<Outcome> pages(Command first) {
    UnaryOperator<@Nullable Outcome> following =
        page -> {
          if (page == null || page.getNext() == null) {
            return null;
          }
          Command command = Commands.copy(first);
          command.setAfter(page.getNext());
          return ask(command, null, Function.identity());
        };
    return Stream.iterate(ask(first, null, Function.identity()), Objects::nonNull, following);
  }

  <T> Stream<T> list(Command command, Function<Outcome, List<T>> items) {
    command.setLimit(Protocol.MAX_ITEMS);
    return pages(command).flatMap(page -> items.apply(page).stream());
  }

  <A, T> T await(CompletableFuture<A> answer, Function<A, T> result) {
    try {
      return result.apply(answer.get());
    } catch (InterruptedException e) {
      throw interrupted(e);
    } catch (ExecutionException e) {
      throw rethrown(e);
    }
  }

  <T> CompletableFuture<T> async(CompletableFuture<Answer> answer, Function<Answer, T> result) {
    // Unlike thenApplyAsync, handleAsync also moves a failure off the receiving thread.
    return answer.handleAsync(
        (value, error) -> {
          if (error != null) {
            throw new CompletionException(
                error instanceof CompletionException ? error.getCause() : error);
          }
          return result.apply(value);
        },
        completions);
  }

  void renewed(Duration roundTrip) {
    // A listener that hangs must not make a backlog grow for ever.
    if (!renewalListeners.isEmpty() && renewals.backlog() < 100_000) {
      renewalListeners.forEach(listener -> renewals.add(() -> listener.accept(roundTrip)));
    }
  }

  /**
   * Lets running tasks end, stops the other guarded work, releases the leases, and only then closes
   * the transport.
   */
  void close() {
    long drainedBy = System.nanoTime() + WORK_PATIENCE.toNanos();
    workLoops.forEach(WorkLoop::stop);
    workLoops.forEach(loop -> loop.drain(drainedBy));
    synchronized (this) {
      if (closed) {
        return;
      }
      closed = true;
    }
    boolean interrupted = Thread.interrupted();
    try {
      var stopped = new ArrayList<CompletableFuture<?>>();
      for (Lease lease : List.copyOf(leases)) {
        stopped.add(lease.evict());
      }
      try {
        CompletableFuture.allOf(stopped.toArray(CompletableFuture<?>[]::new))
            .get(WORK_PATIENCE.toNanos(), TimeUnit.NANOSECONDS);
      } catch (TimeoutException | ExecutionException e) {
        log.warn("Some guarded work has not stopped, so its leases are left to expire");
      }
      transport.awaitAnswers(ANSWER_PATIENCE);
    } catch (InterruptedException e) {
      interrupted = true;
    } finally {
      keepers.close();
      transport.close();
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }

  /** The answer itself, unless it is a refusal, which is thrown. */
  static Answer accepted(Command command, Answer answer) {
    if (answer.refused()) {
      throw Refusals.exception(command, answer.outcome());
    }
    return answer;
  }

  /** Copies an error from one of the client's threads, so that it has the caller's stack trace. */
  static FencelogException rethrown(Exception wrapper) {
    Throwable error = wrapper.getCause() == null ? wrapper : wrapper.getCause();
    String message = String.valueOf(error.getMessage());
    if (error instanceof LeaseLostException loss) {
      return copy(loss);
    }
    return error instanceof UnavailableException
        ? new UnavailableException(message, error.getCause())
        : new FencelogException(message, error.getCause());
  }

  static LeaseLostException copy(LeaseLostException loss) {
    return new LeaseLostException(
        String.valueOf(loss.getMessage()), loss.resource(), loss.token(), loss.reason());
  }

  private static UnavailableException interrupted(InterruptedException e) {
    Thread.currentThread().interrupt();
    return new UnavailableException("interrupted before the answer, so the outcome is unknown", e);
  }
}
