package io.fencelog.bench.systems;

import static io.fencelog.bench.load.Failure.require;

import io.etcd.jetcd.api.LeaseGrpc;
import io.etcd.jetcd.api.LeaseKeepAliveRequest;
import io.etcd.jetcd.api.LeaseKeepAliveResponse;
import io.fencelog.bench.load.Failure;
import io.fencelog.bench.process.Site;
import io.grpc.ManagedChannel;
import io.grpc.ManagedChannelBuilder;
import io.grpc.stub.StreamObserver;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.jspecify.annotations.Nullable;

/**
 * Renewals pipelined on one stream, as jetcd sends those that it schedules itself. Its call for a
 * single renewal opens a stream each time, which would be unfair to etcd.
 */
final class EtcdKeepAlives implements StreamObserver<LeaseKeepAliveResponse>, AutoCloseable {
  private final int port;
  private final Queue<CompletableFuture<Long>> unanswered = new ConcurrentLinkedQueue<>();
  private @Nullable ManagedChannel channel;
  private @Nullable StreamObserver<LeaseKeepAliveRequest> requests;

  /** Connects at the first renewal. */
  EtcdKeepAlives(int port) {
    this.port = port;
  }

  synchronized CompletableFuture<?> renew(long lease) {
    if (requests == null) {
      channel =
          ManagedChannelBuilder.forAddress(Site.LOOPBACK, port)
              .usePlaintext()
              .directExecutor()
              .build();
      requests = LeaseGrpc.newStub(channel).leaseKeepAlive(this);
    }
    var ttl = new CompletableFuture<Long>();
    unanswered.add(ttl);
    requests.onNext(LeaseKeepAliveRequest.newBuilder().setID(lease).build());
    return ttl.thenAccept(seconds -> require(seconds > 0, "a lease had ended", lease));
  }

  @Override
  public void onNext(LeaseKeepAliveResponse response) {
    unanswered.remove().complete(response.getTTL());
  }

  @Override
  public void onError(Throwable error) {
    unanswered.forEach(ttl -> ttl.completeExceptionally(error));
  }

  @Override
  public void onCompleted() {
    onError(new Failure("etcd ended the stream of renewals"));
  }

  @Override
  public synchronized void close() {
    if (channel != null) {
      channel.shutdownNow();
    }
  }
}
