package io.fencelog.coordinator.faults;

import io.fencelog.coordinator.faults.Fault.Target;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BooleanSupplier;

/**
 * Decides which fault comes when. Each target has a thread, so the faults of different targets
 * overlap. A thread deals its faults from a shuffled deck, and after each one waits for a write to
 * be acknowledged: a system that does not recover fails the run.
 */
final class Schedule {
  private static final int SHORT_REST_SECONDS = 4;

  private final Site site;
  private final Duration duration;
  private final int atLeast;
  private final Set<Fault> chosen;
  private final Map<Target, Lock> locks = new EnumMap<>(Target.class);

  /**
   * @param chosen the only kinds to inflict, each at least once and with short rests; or none
   */
  Schedule(Site site, Duration duration, int atLeast, Set<Fault> chosen) {
    this.site = site;
    this.duration = duration;
    this.atLeast = atLeast;
    this.chosen = chosen;
    for (Target target : Target.values()) {
      locks.put(target, new ReentrantLock(true));
    }
  }

  void run(long seed) throws InterruptedException {
    long end = System.nanoTime() + duration.toNanos();
    BooleanSupplier timeLeft = () -> System.nanoTime() < end || site.history.faults() < atLeast;
    var seeds = new Random(seed);
    var threads = new ArrayList<Thread>();
    for (Target target : Target.values()) {
      var random = new Random(seeds.nextLong());
      if (!deck(target).isEmpty()) {
        threads.add(new Thread(() -> deal(target, random, timeLeft)));
      }
    }
    threads.forEach(Thread::start);
    for (Thread thread : threads) {
      thread.join();
    }
  }

  private List<Fault> deck(Target target) {
    var deck = new ArrayList<Fault>();
    for (Fault fault : Fault.values()) {
      if (fault.target == target) {
        deck.addAll(Collections.nCopies(copies(fault), fault));
      }
    }
    return deck;
  }

  private int copies(Fault fault) {
    if (!chosen.isEmpty()) {
      return chosen.contains(fault) ? 1 : 0;
    }
    if (fault.isLong()) {
      return duration.toMinutes() >= 10 ? 1 : 0;
    }
    return fault.target == Target.BROKERS || fault == Fault.FREEZE_CLIENT ? 2 : 1;
  }

  private void deal(Target target, Random random, BooleanSupplier timeLeft) {
    var faults = new Faults(site, random);
    int restSeconds = chosen.isEmpty() ? target.restSeconds : SHORT_REST_SECONDS;
    var owed = new ArrayList<>(chosen.isEmpty() ? List.of() : deck(target));
    BooleanSupplier more =
        () -> site.problems.isEmpty() && (!owed.isEmpty() || timeLeft.getAsBoolean());
    var deck = new ArrayList<Fault>();
    try {
      rest(random.nextInt(restSeconds / 2), more);
      while (more.getAsBoolean()) {
        if (deck.isEmpty()) {
          deck.addAll(deck(target));
          Collections.shuffle(deck, random);
        }
        Fault fault = deck.remove(0);
        // Every thread takes the locks in the same order, so none waits for ever.
        fault.occupies.forEach(occupied -> locks.get(occupied).lock());
        try {
          if (more.getAsBoolean()) {
            faults.inflict(fault);
          }
        } finally {
          fault.occupies.forEach(occupied -> locks.get(occupied).unlock());
        }
        owed.remove(fault);
        site.awaitWrite();
        rest(random.nextInt(restSeconds / 2, restSeconds * 3 / 2), more);
      }
    } catch (Exception e) {
      site.report(e.toString());
    }
  }

  private static void rest(int seconds, BooleanSupplier more) throws InterruptedException {
    for (int left = seconds; left > 0 && more.getAsBoolean(); left--) {
      Thread.sleep(1_000);
    }
  }
}
