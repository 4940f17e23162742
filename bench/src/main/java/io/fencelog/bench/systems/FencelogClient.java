package io.fencelog.bench.systems;

import io.fencelog.bench.load.Failure;
import io.fencelog.client.Change;
import io.fencelog.client.Fencelog;
import io.fencelog.client.Lease;
import io.fencelog.client.LeaseLostException;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.jspecify.annotations.Nullable;

/** Fencelog through its public Java client, with that client's defaults. */
final class FencelogClient implements Client {
  private final Fencelog fencelog;
  private final Supplier<Wire> transport;
  private volatile @Nullable Wire renewals;

  private FencelogClient(String address, Supplier<Wire> transport) {
    this.transport = transport;
    fencelog = Fencelog.connect(address);
  }

  static Subject overKafka(DevServer dev) {
    String versions =
        "Fencelog %s on Kafka %s"
            .formatted(Programs.version(Fencelog.class), Programs.version(KafkaProducer.class));
    return overKafka(dev, versions);
  }

  static Subject overKafka(DevServer dev, String versions) {
    return new LeaseSubject(
        dev.server(), versions, 'a', () -> new FencelogClient(dev.kafka(), () -> new Wire(dev)));
  }

  static Subject overHttp(DevServer dev) {
    return new LeaseSubject(
        dev.server(),
        "Fencelog %s over HTTP".formatted(Programs.version(Fencelog.class)),
        'b',
        () -> new FencelogClient(dev.url().toString(), () -> new Wire(dev.url())));
  }

  @Override
  public CompletableFuture<Long> hold(String resource) {
    return fencelog.lease(resource).ttl(LONG_TTL).acquireAsync().thenApply(Lease::token);
  }

  @Override
  public CompletableFuture<Boolean> write(String resource, long token, byte[] value) {
    return fencelog
        .applyAsync(resource, token, Change.write("", value))
        .handle(
            (version, error) -> {
              if (error != null && !(error.getCause() instanceof LeaseLostException)) {
                throw new Failure("a write failed: " + error.getCause(), error);
              }
              return error == null;
            });
  }

  @Override
  public CompletableFuture<byte[]> read(String resource) {
    return fencelog.readAsync(resource, "").thenApply(entry -> entry.orElseThrow().value());
  }

  /** The first call opens the transport. It comes alone, and in a warm-up. */
  @Override
  public CompletableFuture<?> renew(String resource, long token) {
    Wire wire = renewals;
    if (wire == null) {
      wire = transport.get();
      renewals = wire;
    }
    return wire.renew(resource, token);
  }

  @Override
  public CompletableFuture<Long> cycle(String resource) {
    return fencelog
        .lease(resource)
        .ttl(TTL)
        .acquireAsync()
        .thenCompose(lease -> lease.releaseAsync().thenApply(released -> lease.token()));
  }

  @Override
  public void locked(String resource, Runnable work) throws InterruptedException {
    fencelog.lease(resource).ttl(TTL).waitUpTo(Duration.ofMinutes(1)).run(lease -> work.run());
  }

  @Override
  public Backlog backlog(String queue) {
    return new FencelogBacklog(fencelog, queue);
  }

  @Override
  public void close() {
    fencelog.close();
    Optional.ofNullable(renewals).ifPresent(Wire::close);
  }
}
