package io.fencelog.client;

import io.fencelog.client.internal.Commands;
import io.fencelog.client.internal.Threads;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One call of {@link TaskQueue#work}. Each of its threads waits in the queue's line, runs the
 * handler on the task that it gets, and goes back to the line. Stopping interrupts only the threads
 * that are waiting, so an interrupt in a handler always means that its lease is lost.
 */
final class WorkLoop {
  private static final Logger log = LoggerFactory.getLogger(TaskQueue.class);

  /** How much sooner than this client the log may find that a wait is over. */
  private static final Duration CLOCK_SLACK = Duration.ofMillis(100);

  record Options(
      int parallel, Duration firstCoolDown, Duration longestCoolDown, Duration longestWait) {
    static final Options DEFAULT =
        new Options(1, Duration.ofSeconds(1), Duration.ofMinutes(5), Commands.LONGEST);
  }

  private final Session session;
  private final LeaseRequest request;
  private final Options options;
  private final TaskQueue.Handler handler;
  private final List<Thread> threads = new ArrayList<>();

  // Guarded by this.
  private final Set<Thread> handling = new HashSet<>();
  private int idle;
  private long handled;
  private boolean stopping;
  private @Nullable Throwable failure;

  WorkLoop(Session session, LeaseRequest request, Options options, TaskQueue.Handler handler) {
    this.session = session;
    this.request = request;
    this.options = options;
    this.handler = handler;
    ThreadFactory factory = Threads.named("fencelog-worker");
    for (int i = 0; i < options.parallel(); i++) {
      threads.add(factory.newThread(this::serve));
    }
  }

  void run() throws InterruptedException {
    session.requireOpen();
    var hook = new Thread(() -> drain(System.nanoTime() + Session.WORK_PATIENCE.toNanos()));
    Runtime.getRuntime().addShutdownHook(hook);
    session.workLoops.add(this);
    threads.forEach(Thread::start);
    boolean interrupted = false;
    for (Thread thread : threads) {
      while (thread.isAlive()) {
        try {
          thread.join();
        } catch (InterruptedException e) {
          interrupted = true;
          stop();
        }
      }
    }
    session.workLoops.remove(this);
    try {
      Runtime.getRuntime().removeShutdownHook(hook);
    } catch (IllegalStateException shuttingDown) {
      // The hook is running, and is about to return.
    }
    if (interrupted) {
      throw new InterruptedException();
    }
    throwFailure();
  }

  synchronized void stop() {
    stopping = true;
    threads.stream().filter(thread -> !handling.contains(thread)).forEach(Thread::interrupt);
  }

  /** Stops, and waits until a deadline for the running tasks to end. */
  void drain(long deadlineNanos) {
    stop();
    try {
      for (Thread thread : threads) {
        if (!thread.equals(Thread.currentThread())) {
          TimeUnit.NANOSECONDS.timedJoin(thread, deadlineNanos - System.nanoTime());
        }
      }
      // A waiter that was not withdrawn would be offered a task, and hold it up for some seconds.
      session.transport.awaitAnswers(Duration.ofSeconds(1));
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  private void serve() {
    try {
      while (awaitsWork()) {
        takeOne();
      }
    } catch (InterruptedException e) {
      stop();
    } catch (RuntimeException | Error e) {
      fail(e);
    }
  }

  private void takeOne() throws InterruptedException {
    long start = System.nanoTime();
    try {
      request.run(lease -> attempt(new Task(lease)));
    } catch (LeaseLostException e) {
      log.debug("An attempt has lost its lease", e);
    } catch (FinishedException e) {
      rest();
    } catch (BusyException | UnavailableException e) {
      // A refusal before the end of the wait is for a full queue or quota.
      Duration waited = Duration.ofNanos(System.nanoTime() - start).plus(CLOCK_SLACK);
      if (e instanceof BusyException && waited.compareTo(options.longestWait()) >= 0) {
        rest();
      } else {
        log.warn("Cannot wait for a task, so trying again: {}", e.getMessage());
        TimeUnit.SECONDS.sleep(1);
      }
    }
  }

  private void attempt(Task task) {
    beginAttempt();
    try {
      task.ensureHeld();
      handler.handle(task);
      if (task.isHeld()) {
        task.finish();
      }
    } catch (Exception e) {
      putBack(task, e);
    } catch (Error e) {
      putBack(task, e);
      throw e;
    }
  }

  private void putBack(Task task, Throwable error) {
    if (task.state() != LeaseState.LOST) {
      log.warn("Attempt {} at {} failed", task.attempt(), task.resource(), error);
    }
    if (task.isHeld()) {
      Thread.interrupted(); // A handler may leave its flag set, which would cut the release short.
      Duration doubled =
          options.firstCoolDown().multipliedBy(1L << Math.min(task.attempt() - 1, 20));
      task.release(Collections.min(List.of(doubled, options.longestCoolDown())), error.toString());
    }
  }

  /**
   * A task that was granted just as the loop was stopped is still run, since its attempt counts.
   */
  private synchronized void beginAttempt() {
    handling.add(Thread.currentThread());
    Thread.interrupted();
  }

  private synchronized boolean awaitsWork() {
    if (handling.remove(Thread.currentThread())) {
      Thread.interrupted();
      handled++;
      idle = 0;
      notifyAll();
    }
    return !stopping && !session.isClosed();
  }

  /**
   * After a wait has run out, sleeps until a task of this loop has ended, since that may have
   * submitted others. When every thread sleeps, the work is done.
   */
  private synchronized void rest() throws InterruptedException {
    if (++idle == threads.size()) {
      stop();
    }
    for (long before = handled; handled == before; ) {
      wait();
    }
  }

  private synchronized void fail(Throwable error) {
    if (failure == null && !session.isClosed()) {
      failure = error;
    }
    stop();
  }

  private synchronized void throwFailure() {
    if (failure instanceof RuntimeException e) {
      throw e;
    } else if (failure instanceof Error e) {
      throw e;
    }
  }
}
