package io.fencelog.bench.systems;

import static io.fencelog.bench.load.Failure.require;

import io.fencelog.bench.load.ClosedLoop;
import io.fencelog.bench.load.Operation;
import io.fencelog.bench.load.Waits;
import io.fencelog.bench.process.Server;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** The workloads, with the same names, values and checks for every system that has leases. */
final class LeaseSubject implements JavaSubject {
  private static final int SETUP_IN_FLIGHT = 200;

  private final Server server;
  private final String versions;
  private final Supplier<Client> connector;
  private final Client client;
  private final List<String> held;
  private final List<String> free;
  private final String contended;
  private final String queue;
  private @Nullable Backlog backlog;
  private final AtomicLongArray heldTokens = new AtomicLongArray(Operation.RESOURCES);
  private final AtomicLongArray lastTokens = new AtomicLongArray(Operation.RESOURCES);

  /**
   * Systems that share a server take different letters, with which their resources' names begin.
   */
  LeaseSubject(Server server, String versions, char letter, Supplier<Client> connector) {
    this.server = server;
    this.versions = versions;
    this.connector = connector;
    held = names(letter + "-held-");
    free = names(letter + "-free-");
    contended = letter + "-contended";
    queue = letter + "-tasks";
    client = connector.get();
    ClosedLoop.forEach(
        Operation.RESOURCES,
        SETUP_IN_FLIGHT,
        i ->
            client
                .hold(held.get(i))
                .thenAccept(token -> heldTokens.set(i, token))
                .thenCompose(done -> client.create(free.get(i))));
  }

  private static List<String> names(String prefix) {
    return IntStream.range(0, Operation.RESOURCES).mapToObj(i -> prefix + (10_000 + i)).toList();
  }

  @Override
  public Server server() {
    return server;
  }

  @Override
  public String versions() {
    return versions;
  }

  @Override
  public Operation open(Workload workload, int level) {
    return switch (workload) {
      case WRITE, PACED -> (lane, i) -> write(client, i, Values.next());
      case RENEW -> (lane, i) -> client.renew(held.get(i), heldTokens.get(i));
      case CYCLE -> (lane, i) -> cycle(i);
      case TASKS -> tasks();
      case HANDOFF -> new Handoff(new Crowd(level, connector), contended);
      case CLIENTS -> writers(new Crowd(level, connector));
    };
  }

  private CompletableFuture<?> write(Client through, int i, byte[] value) {
    return through
        .write(held.get(i), heldTokens.get(i), value)
        .thenAccept(accepted -> require(accepted, "its holder's write was refused", held.get(i)));
  }

  private CompletableFuture<?> cycle(int i) {
    return client
        .cycle(free.get(i))
        .thenAccept(
            token ->
                require(
                    token > lastTokens.getAndSet(i, token), "a token did not rise", free.get(i)));
  }

  private Operation tasks() {
    if (backlog == null) {
      backlog = client.backlog(queue);
    }
    return backlog.fillTo(Backlog.ENOUGH);
  }

  private Operation writers(Crowd crowd) {
    return new Operation() {
      @Override
      public CompletableFuture<?> start(int lane, int index) {
        return write(crowd.get(lane), index, Values.next());
      }

      @Override
      public void close() {
        crowd.close();
      }
    };
  }

  /** A write is stored, and one under another token is not: so the guard was at work all along. */
  @Override
  public void verify() {
    for (int i = 0; i < Operation.RESOURCES; i += 500) {
      String resource = held.get(i);
      byte[] value = Values.next();
      Waits.result(write(client, i, value));
      boolean accepted = Waits.result(client.write(resource, heldTokens.get(i) + 1, Values.next()));
      require(!accepted, "a write under a wrong token was accepted", resource);
      byte[] stored = Waits.result(client.read(resource));
      require(Arrays.equals(stored, value), "the last accepted write is not stored", resource);
    }
    if (backlog != null) {
      backlog.verify();
    }
  }

  @Override
  public void close() {
    client.close();
  }
}
