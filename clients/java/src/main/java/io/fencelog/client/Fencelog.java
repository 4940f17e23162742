package io.fencelog.client;

import static java.util.Objects.requireNonNull;

import io.fencelog.avro.Command;
import io.fencelog.avro.CommandKind;
import io.fencelog.avro.EntryInfo;
import io.fencelog.avro.Event;
import io.fencelog.avro.LeaseInfo;
import io.fencelog.avro.Outcome;
import io.fencelog.avro.Write;
import io.fencelog.client.internal.Call;
import io.fencelog.client.internal.ClientTransport;
import io.fencelog.client.internal.Commands;
import io.fencelog.client.internal.kafka.KafkaTransport;
import io.fencelog.client.internal.kafka.properties.ConfigProviders;
import io.fencelog.client.internal.kafka.properties.KafkaProperties;
import io.fencelog.client.internal.lease.Keepers;
import io.fencelog.client.internal.lease.LeaseClock;
import io.fencelog.client.internal.lease.LeaseTimer;
import io.fencelog.client.internal.lease.SystemTimer;
import java.time.Duration;
import java.time.Instant;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Properties;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A connection to one Fencelog namespace. It is thread-safe, and one is enough for a process.
 *
 * <pre>{@code
 * try (var fencelog = Fencelog.connect("localhost:9092")) {
 *   fencelog.lease("config/board").ttl(ofSeconds(30)).waitUpTo(ofMinutes(1))
 *       .run(lease -> lease.write("layout", bytes));
 * }
 * }</pre>
 *
 * <h2>Why a lease has a token</h2>
 *
 * <p>Worker A holds a lease with token 17, checks that it still does, and is then frozen for a
 * minute by a garbage collection or a suspended VM. Its lease expires. Worker B is granted the
 * resource with token 42, and writes. A wakes up, one instruction after its check, and writes too.
 * No check that A makes can prevent this, so the store must refuse the write: {@link Lease#write}
 * carries token 17, the coordinator knows of 42, and A gets a {@link LeaseLostException}. Another
 * store is protected only if you pass it {@link Lease#token} and it refuses lower ones. An effect
 * that nothing fences, such as an e-mail, can still happen twice.
 *
 * <h2>Threads</h2>
 *
 * <p>Futures complete, and listeners run, on threads that neither do I/O nor renew. An asynchronous
 * call blocks only while too many earlier commands are queued. A blocking call that does not
 * declare {@link InterruptedException} answers an interrupt with {@link UnavailableException}, and
 * leaves the thread's flag set.
 */
public final class Fencelog implements AutoCloseable {
  private final Session session;
  private final Set<Subscription<?>> subscriptions = ConcurrentHashMap.newKeySet();

  /**
   * Not for users, who {@linkplain #connect(String) connect}. The test double calls this.
   *
   * @hidden
   */
  @SuppressWarnings("InvalidBlockTag") // Javadoc does hide a constructor.
  public Fencelog(ClientTransport transport, LeaseTimer timer, Call call) {
    this.session = new Session(transport, new Keepers(transport, timer), call);
  }

  /**
   * Connects over HTTP to one or more URLs with commas between them, such as {@code
   * http://127.0.0.1:7411}, or else to the default namespace at Kafka brokers such as {@code
   * localhost:9092}.
   */
  public static Fencelog connect(String address) {
    boolean http = address.strip().matches("(?is)https?://.*");
    return connect(Map.of(http ? ClientOptions.URL : "bootstrap.servers", address));
  }

  /** Connects over HTTP, with an API key, to one or more URLs with commas between them. */
  public static Fencelog connect(String urls, String apiKey) {
    return connect(
        Map.of(ClientOptions.URL, urls, ClientOptions.KEY, requireNonNull(apiKey, "apiKey")));
  }

  /** As {@link #connect(Map)}. */
  public static Fencelog connect(Properties properties) {
    return connect(ClientOptions.flatten(properties));
  }

  /**
   * Connects, and waits until a coordinator has answered.
   *
   * <p>For Kafka, give {@code bootstrap.servers} and any other Kafka client properties, with
   * optionally {@code fencelog.namespace} (default {@code fencelog}) and {@code fencelog.principal}
   * (who may use this client's leases; default empty).
   *
   * <p>For HTTP, give {@code fencelog.url}, with optionally {@code fencelog.key} (an API key) and
   * {@code fencelog.ca.file} (the certificate authorities to trust, in PEM).
   *
   * <p>Both take {@code fencelog.timeout.ms} (how long a call tries for an answer; default 30000)
   * and {@code fencelog.connect.timeout.ms} (default 10000).
   *
   * @throws UnavailableException if Kafka or the coordinator does not answer
   * @throws FencelogException if the namespace is missing, access is denied, or the class path has
   *     an Avro older than 1.11 or, for Kafka, a kafka-clients older than 3.6
   */
  public static Fencelog connect(Map<String, ?> given) {
    boolean http = given.containsKey(ClientOptions.URL);
    LibraryVersion.avro().requireSupported();
    if (!http) {
      LibraryVersion.kafkaClients().requireSupported();
    }
    // A client for HTTP may lack Kafka's library, which resolves the variables.
    Map<String, ?> properties =
        given.containsKey(ConfigProviders.PROPERTY) ? ConfigProviders.resolve(given) : given;
    ClientOptions options = ClientOptions.from(properties);
    ClientTransport transport =
        http
            ? options.httpTransport(properties)
            : KafkaTransport.start(KafkaProperties.forClient(properties), options.namespace());
    try {
      transport.awaitReady(options.connectTimeout());
      return new Fencelog(transport, new SystemTimer(LeaseClock.SYSTEM), options.call());
    } catch (InterruptedException e) {
      transport.close();
      Thread.currentThread().interrupt();
      throw new UnavailableException("interrupted while connecting", e);
    } catch (RuntimeException e) {
      transport.close();
      throw e;
    }
  }

  /** Starts to describe a lease on a resource. Nothing is sent until it is acquired or run. */
  public LeaseRequest lease(String resource) {
    return new LeaseRequest(session, Commands.of(CommandKind.ACQUIRE, resource));
  }

  /**
   * Starts to describe a lease on the first free one of up to 1,000 resources: a task from a pool,
   * or a semaphore's slot. {@link Lease#resource} says which it got.
   */
  public LeaseRequest leaseAnyOf(Collection<String> resources) {
    return new LeaseRequest(session, Commands.of(CommandKind.ACQUIRE_ANY, resources));
  }

  /**
   * Starts to describe a lease on up to 1,000 resources at once, under one token. It gets all or
   * none, so their order cannot cause a deadlock, and it is lost if any one is.
   */
  public LeaseRequest leaseAllOf(Collection<String> resources) {
    return new LeaseRequest(session, Commands.of(CommandKind.ACQUIRE_ALL, resources));
  }

  /**
   * Starts to describe a request for the oldest lease that was {@linkplain #transfer transferred}
   * to this holder and this client's principal, before the call or during its wait. The lease keeps
   * the terms that the transfer set. If there is no such lease, the attempt is refused with
   * NOT_FOUND.
   */
  public LeaseRequest leaseHandedTo(String holder) {
    return new LeaseRequest(session, Commands.handedTo(holder));
  }

  /** A queue of tasks, whose resources are {@code NAME/ID}. Nothing is sent until it is used. */
  public TaskQueue queue(String name) {
    return new TaskQueue(session, name);
  }

  /**
   * Follows who holds a resource exclusively, such as a leader, and its entries under these keys.
   */
  public Observer observe(String resource, String... keys) {
    return new Observer(this, session, requireNonNull(resource, "resource"), List.of(keys));
  }

  /** Reads an entry. It sees every write that was acknowledged before the call, to any client. */
  public Optional<Entry> read(String resource, String key) {
    return session.read(resource, key);
  }

  /** As {@link #read}, without waiting for the answer. */
  public CompletableFuture<Optional<Entry>> readAsync(String resource, String key) {
    return session.readAsync(resource, key);
  }

  /**
   * Makes a change under a token that came from elsewhere, such as the process that holds the
   * lease, and returns the entry's new version. The client does not check the lease locally; only
   * the coordinator checks the token.
   *
   * @throws LeaseLostException unless the token is the live lease's
   * @throws VersionConflictException if the change expects another version
   */
  public long apply(String resource, long token, Change change) {
    return session.ask(change.command(resource, token), change.idempotencyKey, Outcome::getVersion);
  }

  /** As {@link #apply}, without waiting for the answer. */
  public CompletableFuture<Long> applyAsync(String resource, long token, Change change) {
    return session.askAsync(
        change.command(resource, token), change.idempotencyKey, Outcome::getVersion);
  }

  /** As {@link Lease#commit}, under a token that came from elsewhere. */
  public Committed commit(String resource, long token, Commit commit) {
    Command command = commit.command(List.of(resource), null, token);
    return session.ask(command, commit.idempotencyKey, Committed::new);
  }

  /**
   * The entries of the resources whose names start with a prefix, by resource and key. The stream
   * fetches pages as it goes, and has all that was acknowledged before the call.
   */
  public Stream<EntryInfo> entries(String prefix) {
    return session.list(Commands.under(CommandKind.LIST_ENTRIES, prefix), Outcome::getEntries);
  }

  /** As {@link #entries(String)}, but only those with this key, such as each task's result. */
  public Stream<EntryInfo> entries(String prefix, String key) {
    Command command = Commands.under(CommandKind.LIST_ENTRIES, prefix);
    command.setKey(requireNonNull(key, "key"));
    return session.list(command, Outcome::getEntries);
  }

  /** As {@link #entries(String)}, for the live leases. */
  public Stream<LeaseInfo> leases(String prefix) {
    return session.list(Commands.under(CommandKind.LIST_LEASES, prefix), Outcome::getLeases);
  }

  /** As {@link #leases}, for those that cover a name: its own, and the subtrees above it. */
  public Stream<LeaseInfo> leasesCovering(String resource) {
    return session.list(Commands.of(CommandKind.LIST_LEASES, resource), Outcome::getLeases);
  }

  /** As {@link #leasesCovering}, and also the leases on the names inside this root's subtree. */
  public Stream<LeaseInfo> leasesOverlapping(String root) {
    Command command = Commands.of(CommandKind.LIST_LEASES, root);
    command.setSubtree(true);
    return session.list(command, Outcome::getLeases);
  }

  /**
   * Removes a resource for good, with its entries and its task, and says whether there was anything
   * to remove. Its old tokens are still refused, and its versions start again at 1.
   *
   * @throws BusyException if it is held, awaited, cooling down or an unfinished task
   */
  public boolean purge(String resource) {
    return session.ask(Commands.of(CommandKind.PURGE, resource), null, Outcome::getPurged) > 0;
  }

  /**
   * {@linkplain #purge Purges} the resources whose names start with a prefix, which must not be
   * empty, and returns how many those were. It passes over those that are busy.
   */
  public long purgePrefix(String prefix) {
    return purgeAll(Commands.under(CommandKind.PURGE, prefix));
  }

  /** As {@link #purgePrefix(String)}, but only tasks that finished or failed before a time. */
  public long purgePrefix(String prefix, Instant finishedBefore) {
    Command command = Commands.under(CommandKind.PURGE, prefix);
    command.setFinishedBefore(finishedBefore.toEpochMilli());
    return purgeAll(command);
  }

  private long purgeAll(Command command) {
    return session.pages(command).mapToLong(Outcome::getPurged).sum();
  }

  /** Says who holds a resource and how many wait for it. */
  public ResourceStatus inspect(String resource) {
    return session.ask(Commands.of(CommandKind.INSPECT, resource), null, ResourceStatus::of);
  }

  /** As {@link #inspect}, without waiting for the answer. */
  public CompletableFuture<ResourceStatus> inspectAsync(String resource) {
    return session.askAsync(Commands.of(CommandKind.INSPECT, resource), null, ResourceStatus::of);
  }

  /**
   * Ends a resource's exclusive lease at once, with no grace, and returns its token. Its holder is
   * told.
   *
   * @throws RefusedException with NOT_FOUND if there is no live lease, or INVALID if its leases are
   *     shared
   */
  public long revoke(String resource, String reason) {
    return session.ask(revokeCommand(resource, null, reason), null, Outcome::getToken);
  }

  /**
   * Revokes only the lease with this token, and so never a successor. It may be a shared one.
   *
   * @throws LeaseLostException if that lease is over already
   */
  public long revoke(String resource, long ifToken, String reason) {
    return session.ask(revokeCommand(resource, ifToken, reason), null, Outcome::getToken);
  }

  /** As {@link #revoke(String, String)}, without waiting for the answer. */
  public CompletableFuture<Long> revokeAsync(String resource, String reason) {
    return session.askAsync(revokeCommand(resource, null, reason), null, Outcome::getToken);
  }

  /** As {@link #revoke(String, long, String)}, without waiting for the answer. */
  public CompletableFuture<Long> revokeAsync(String resource, long ifToken, String reason) {
    return session.askAsync(revokeCommand(resource, ifToken, reason), null, Outcome::getToken);
  }

  /**
   * Ends the live lease, if any, and grants the resource to another holder, ahead of the queue.
   * Returns the new token, which that holder must take up, with {@link #leaseHandedTo} or {@link
   * LeaseRequest#adopt}. A subtree stays a subtree.
   *
   * @throws BusyException if a shared lease, or a lease on another name, conflicts with it
   */
  public long transfer(String resource, Transfer transfer) {
    return session.ask(transfer.command(resource), null, Outcome::getToken);
  }

  /** As {@link #transfer}, without waiting for the answer. */
  public CompletableFuture<Long> transferAsync(String resource, Transfer transfer) {
    return session.askAsync(transfer.command(resource), null, Outcome::getToken);
  }

  /** The present end of the log: after all that was acknowledged so far, and before all to come. */
  public Position position() {
    session.requireOpen();
    return session.await(session.transport.position(session.call), position -> position);
  }

  /**
   * Subscribes to accepted writes and deletes.
   *
   * @param after {@link Position#START}, {@link #position()}, or one that was saved
   */
  public Subscription<Write> writes(Position after) {
    return writes(after, "");
  }

  Subscription<Write> writes(Position after, String prefix) {
    session.requireOpen();
    return new Subscription<>(
        session.transport.writes(requireNonNull(after), prefix), subscriptions);
  }

  /**
   * Subscribes to changes of leases, and to refusals.
   *
   * @param after {@link Position#START}, {@link #position()}, or one that was saved
   */
  public Subscription<Event> events(Position after) {
    return events(after, "");
  }

  Subscription<Event> events(Position after, String prefix) {
    session.requireOpen();
    return new Subscription<>(
        session.transport.events(requireNonNull(after), prefix), subscriptions);
  }

  /** Adds a listener for the round-trip time of each confirmed renewal, to feed to your metrics. */
  public void onRenewal(Consumer<Duration> listener) {
    session.renewalListeners.add(requireNonNull(listener, "listener"));
  }

  /**
   * Withdraws every waiter and ends every lease, so that successors need not wait for a TTL.
   *
   * <p>It first gives the running tasks of {@link TaskQueue#work} up to 30 s to end. A lease that
   * is still held is then lost, with the reason CLIENT_CLOSED. It is released once its {@linkplain
   * LeaseRequest#run work} has returned or, if it was acquired by hand, once its loss listener has.
   * A lease whose work takes over 30 s to stop is left to expire.
   */
  @Override
  public void close() {
    session.close();
    subscriptions.forEach(Subscription::close);
  }

  private static Command revokeCommand(String resource, @Nullable Long ifToken, String reason) {
    Command command = Commands.of(CommandKind.REVOKE, resource);
    command.setIfToken(ifToken);
    command.setReason(requireNonNull(reason, "reason"));
    return command;
  }
}
