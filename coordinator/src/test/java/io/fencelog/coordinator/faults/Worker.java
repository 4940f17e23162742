package io.fencelog.coordinator.faults;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.fencelog.avro.Code;
import io.fencelog.avro.LeaseInfo;
import io.fencelog.client.BusyException;
import io.fencelog.client.Change;
import io.fencelog.client.Fencelog;
import io.fencelog.client.FinishedException;
import io.fencelog.client.Lease;
import io.fencelog.client.LeaseLostException;
import io.fencelog.client.LeaseRequest;
import io.fencelog.client.RefusedException;
import io.fencelog.client.UnavailableException;
import io.fencelog.client.VersionConflictException;
import io.fencelog.coordinator.faults.Op.Kind;
import io.fencelog.coordinator.faults.Op.Result;
import io.fencelog.coordinator.faults.Op.Trait;
import java.time.Duration;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A client process, which prints its history. One thread keeps a lease at the default TTL. The
 * others contend for short leases of every kind, and behave badly: they write without asking
 * whether they still hold one, and under shared, old and made-up tokens. If there are any such, a
 * {@link QueueWorker} runs too. {@code faults/worker.py} does the same over HTTP.
 */
final class Worker {
  /** What the workers contend for. The last begins as the first does, but is not beneath it. */
  static final List<String> NAMES = List.of("tree", "tree/a", "tree/a/1", "tree/b", "tree2");

  private final Fencelog fencelog;
  private final String name;
  private final Consumer<Op> history;
  private final AtomicLong ids = new AtomicLong();

  Worker(Fencelog fencelog, String name, Consumer<Op> history) {
    this.history = history;
    this.fencelog = fencelog;
    this.name = name;
  }

  /** Takes the brokers, a unique name, a seed, the contenders, and the steady thread's pause. */
  public static void main(String[] arguments) throws InterruptedException {
    Thread.setDefaultUncaughtExceptionHandler(
        (thread, failure) -> {
          failure.printStackTrace();
          Runtime.getRuntime().halt(1);
        });
    int contenders = Integer.parseInt(arguments[3]);
    // Short enough that an outage leaves outcomes unknown.
    int timeoutMs = contenders > 0 ? 8_000 : 30_000;
    var worker =
        new Worker(
            Fencelog.connect(
                Map.of(
                    "bootstrap.servers",
                    arguments[0],
                    "fencelog.timeout.ms",
                    timeoutMs,
                    "fencelog.connect.timeout.ms",
                    300_000)),
            arguments[1],
            Worker::print);
    System.out.println("ready");
    var seeds = new Random(Long.parseLong(arguments[2]));
    for (int i = 0; i < contenders; i++) {
      var random = new Random(seeds.nextLong());
      new Thread(() -> worker.contend(random)).start();
    }
    if (contenders > 0) {
      new Thread(new QueueWorker(worker.fencelog, worker, new Random(seeds.nextLong()))::run)
          .start();
    }
    worker.keepOneLease(Long.parseLong(arguments[4]));
  }

  private void keepOneLease(long pauseMs) throws InterruptedException {
    String resource = "steady/" + name;
    while (true) {
      Lease lease =
          acquire(resource, fencelog.lease(resource).waitUpTo(Duration.ofMinutes(1))::acquire);
      if (lease != null) {
        while (believes(lease)) {
          write(resource, lease.token(), Op.ANY, false);
          Thread.sleep(pauseMs);
        }
        history.accept(
            begin(Kind.LOSS, resource).token(lease.token()).ended(Result.OK, System.nanoTime()));
        release(lease);
      }
    }
  }

  private void contend(Random random) {
    var oldTokens = new HashMap<String, Long>();
    try {
      while (true) {
        Thread.sleep(random.nextInt(1_000));
        String resource = pick(NAMES, random);
        Long oldToken = oldTokens.get(resource);
        int choice = random.nextInt(20);
        if (choice < 3 && oldToken != null) {
          write(resource, oldToken, Op.ANY, false);
        } else if (choice == 3) {
          write(resource, (1L << 40) + random.nextInt(1_000), Op.ANY, false);
        } else if (choice == 4) {
          revoke(resource);
        } else if (choice < 8) {
          read(resource);
        } else {
          Lease lease = acquireAnyKind(resource, random);
          if (lease != null) {
            work(lease, random);
            covered(lease).forEach(each -> oldTokens.put(each, lease.token()));
          }
        }
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  /** Asks for the resource singly, in a pool or in a set, and maybe shared or as a subtree. */
  private @Nullable Lease acquireAnyKind(String resource, Random random) {
    String other = pick(NAMES.stream().filter(each -> !each.equals(resource)).toList(), random);
    int kind = random.nextInt(6);
    boolean isSet = kind < 2;
    LeaseRequest request =
        switch (kind) {
          case 0, 1 -> fencelog.leaseAllOf(List.of(resource, other));
          case 2 -> fencelog.leaseAnyOf(List.of(resource, other));
          default -> fencelog.lease(resource);
        };
    var traits = EnumSet.noneOf(Trait.class);
    if (random.nextInt(3) == 0) {
      request = request.shared();
      traits.add(Trait.SHARED);
    }
    boolean nested = resource.startsWith(other + "/") || other.startsWith(resource + "/");
    if (random.nextBoolean() && !(isSet && nested)) {
      request = request.subtree();
      traits.add(Trait.SUBTREE);
    }
    if (random.nextBoolean()) {
      request = request.waitUpTo(Duration.ofSeconds(4));
      if (isSet) {
        traits.add(Trait.WAITING_SET);
      }
    }
    return acquire(resource, traits, shorten(request, random)::acquire);
  }

  private static List<String> covered(Lease lease) {
    return NAMES.stream().filter(lease::covers).toList();
  }

  private static String pick(List<String> names, Random random) {
    return names.get(random.nextInt(names.size()));
  }

  private LeaseRequest shorten(LeaseRequest plain, Random random) {
    LeaseRequest request =
        plain
            .holder(name)
            .ttl(Duration.ofMillis(random.nextInt(1_500, 6_000)))
            .grace(Duration.ofMillis(250));
    return random.nextInt(8) == 0 ? request.maxHold(Duration.ofSeconds(1)) : request;
  }

  private void work(Lease lease, Random random) throws InterruptedException {
    for (int steps = random.nextInt(1, 7); steps > 0; steps--) {
      believes(lease);
      String resource = pick(covered(lease), random);
      Op read = random.nextInt(3) == 0 ? read(resource) : null;
      long expected = read != null && read.result() == Result.OK ? read.version() : Op.ANY;
      Thread.sleep(random.nextInt(700));
      write(resource, lease.token(), expected, random.nextInt(4) == 0);
    }
    believes(lease);
    release(lease);
    if (random.nextInt(8) == 0) {
      write(pick(covered(lease), random), lease.token(), Op.ANY, false);
    }
  }

  <L extends Lease> @Nullable L acquire(String resource, Callable<L> request) {
    return acquire(resource, Set.of(), request);
  }

  /** A grant is recorded once for each resource that it turns out to be on. */
  private <L extends Lease> @Nullable L acquire(
      String resource, Set<Trait> traits, Callable<L> request) {
    var lease = new AtomicReference<L>();
    Op op = begin(Kind.ACQUIRE, resource).traits(traits);
    Op done =
        record(
            op,
            () -> {
              lease.set(request.call());
              return op.about(op.id(), lease.get().resources().get(0)).token(lease.get().token());
            });
    if (lease.get() != null) {
      others(lease.get(), done).forEach(history);
    }
    return lease.get();
  }

  /** The clock is read first, so a pause here can only understate the deadline. */
  boolean believes(Lease lease) {
    Op op = begin(Kind.BELIEF, lease.resources().get(0)).token(lease.token());
    long remaining = lease.remaining().toNanos();
    boolean held = lease.isHeld();
    if (held) {
      Op belief = op.ended(Result.OK, op.start() + remaining);
      history.accept(belief);
      others(lease, belief).forEach(history);
    }
    return held;
  }

  void release(Lease lease) {
    Op op = begin(Kind.RELEASE, lease.resources().get(0)).token(lease.token());
    others(lease, op).forEach(history);
    Op done =
        record(
            op,
            () -> {
              lease.release();
              return op;
            });
    others(lease, done).forEach(history);
  }

  /** The same call, as it concerns each further member of a set. */
  private static Stream<Op> others(Lease lease, Op first) {
    return lease.resources().stream()
        .skip(1)
        .map(name -> first.about(first.id() + "." + name, name));
  }

  /** Revokes a lease that covers the resource, which may be a subtree above it. */
  private void revoke(String resource) {
    long token;
    String root;
    try {
      token = fencelog.inspect(resource).token();
      root =
          fencelog
              .leasesCovering(resource)
              .filter(lease -> lease.getToken() == token)
              .map(LeaseInfo::getResource)
              .findAny()
              .orElse(resource);
    } catch (UnavailableException e) {
      return;
    }
    if (token != 0) {
      Op op = begin(Kind.REVOKE, root).token(token);
      record(op, () -> op.token(fencelog.revoke(op.resource(), op.token(), "a fault run")));
    }
  }

  Op read(String resource) {
    Op op = begin(Kind.READ, resource);
    return record(
        op,
        () ->
            fencelog
                .read(resource, "")
                .map(entry -> op.version(entry.version()).value(entry.text()))
                .orElse(op));
  }

  void write(String resource, long token, long expected, boolean twice) {
    String value = nextId();
    Change plain = Change.write("", value.getBytes(UTF_8));
    Change guarded = expected == Op.ANY ? plain : plain.expectedVersion(expected);
    Change change = twice ? guarded.idempotencyKey(value) : guarded;
    for (int tries = twice ? 2 : 1; tries > 0; tries--) {
      Op op = begin(Kind.WRITE, resource).token(token).value(value).expected(expected);
      record(op, () -> op.version(fencelog.apply(resource, token, change)));
    }
  }

  void note(Op op) {
    history.accept(op);
  }

  Op record(Op op, Callable<Op> call) {
    return record(op, call, Result.TOKEN_REFUSED);
  }

  /** Any failure but these ends the process, and so fails the run. */
  Op record(Op op, Callable<Op> call, Result ifLost) {
    history.accept(op);
    Op done;
    try {
      done = call.call().ended(Result.OK, System.nanoTime());
    } catch (UnavailableException e) {
      return op;
    } catch (BusyException | FinishedException e) {
      done = op.ended(Result.BUSY, System.nanoTime());
    } catch (LeaseLostException e) {
      done = op.ended(ifLost, System.nanoTime());
    } catch (VersionConflictException e) {
      done = op.ended(Result.VERSION_CONFLICT, System.nanoTime());
    } catch (Exception e) {
      if (op.kind() != Kind.WRITE
          || !(e instanceof RefusedException refusal)
          || refusal.code() != Code.FORBIDDEN) {
        throw new IllegalStateException("unexpected answer to " + op, e);
      }
      done = op.ended(Result.FORBIDDEN, System.nanoTime());
    }
    history.accept(done);
    return done;
  }

  Op begin(Kind kind, String resource) {
    return Op.call(nextId(), kind, resource, System.nanoTime());
  }

  String nextId() {
    return name + "." + ids.incrementAndGet();
  }

  /** One write to the pipe, so that a kill cannot leave half a line. */
  private static void print(Op op) {
    System.out.writeBytes((History.line(op) + "\n").getBytes(UTF_8));
  }
}
