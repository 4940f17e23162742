package io.fencelog.bench.systems;

import static io.fencelog.bench.load.Failure.require;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.etcd.jetcd.ByteSequence;
import io.etcd.jetcd.KV;
import io.etcd.jetcd.kv.TxnResponse;
import io.etcd.jetcd.op.Cmp;
import io.etcd.jetcd.op.CmpTarget;
import io.etcd.jetcd.op.Op;
import io.etcd.jetcd.options.DeleteOption;
import io.etcd.jetcd.options.PutOption;
import io.fencelog.bench.load.Waits;
import io.fencelog.bench.process.Site;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;

/**
 * etcd through jetcd's asynchronous calls. As in etcd's own mutex, a lock is a key under a lease,
 * and its token is the revision that created it. One lease serves all of a client's short locks, so
 * a cycle pays for no grant.
 */
final class EtcdClient implements Client {
  private final io.etcd.jetcd.Client etcd;
  private final KV kv;
  private final long session;
  private final Map<String, Long> leases = new ConcurrentHashMap<>();
  private final EtcdKeepAlives keepAlives;

  private EtcdClient(int port) {
    etcd = io.etcd.jetcd.Client.builder().endpoints(url(port)).build();
    kv = etcd.getKVClient();
    session = Waits.result(grant());
    keepAlives = new EtcdKeepAlives(port);
  }

  static Subject subject(Peer etcd) {
    String versions = etcd.version() + " with jetcd " + Programs.version(KV.class);
    return new LeaseSubject(etcd.server(), versions, 'a', () -> new EtcdClient(etcd.port()));
  }

  private static String url(int port) {
    return "http://" + Site.LOOPBACK + ":" + port;
  }

  private static ByteSequence lock(String resource) {
    return ByteSequence.from("l/" + resource, UTF_8);
  }

  private static ByteSequence entry(String resource) {
    return ByteSequence.from("e/" + resource, UTF_8);
  }

  private CompletableFuture<Long> grant() {
    return etcd.getLeaseClient().grant(LONG_TTL.toSeconds()).thenApply(grant -> grant.getID());
  }

  /** A token of 0 means that the lock must be free. */
  private CompletableFuture<TxnResponse> guarded(String resource, long token, Op action) {
    return kv.txn()
        .If(new Cmp(lock(resource), Cmp.Op.EQUAL, CmpTarget.createRevision(token)))
        .Then(action)
        .commit();
  }

  private CompletableFuture<Long> acquire(String resource, long lease) {
    PutOption leased = PutOption.builder().withLeaseId(lease).build();
    return guarded(resource, 0, Op.put(lock(resource), ByteSequence.EMPTY, leased))
        .thenApply(
            response -> {
              require(response.isSucceeded(), "a free resource was not granted", resource);
              return response.getHeader().getRevision();
            });
  }

  @Override
  public CompletableFuture<Long> hold(String resource) {
    return grant()
        .thenCompose(
            lease -> {
              leases.put(resource, lease);
              return acquire(resource, lease);
            });
  }

  @Override
  public CompletableFuture<Boolean> write(String resource, long token, byte[] value) {
    Op put = Op.put(entry(resource), ByteSequence.from(value), PutOption.DEFAULT);
    return guarded(resource, token, put).thenApply(TxnResponse::isSucceeded);
  }

  @Override
  public CompletableFuture<byte[]> read(String resource) {
    return kv.get(entry(resource)).thenApply(found -> found.getKvs().get(0).getValue().getBytes());
  }

  @Override
  public CompletableFuture<?> renew(String resource, long token) {
    return keepAlives.renew(requireNonNull(leases.get(resource)));
  }

  @Override
  public CompletableFuture<Long> cycle(String resource) {
    return acquire(resource, session).thenCompose(token -> release(resource, token));
  }

  private CompletableFuture<Long> release(String resource, long token) {
    return guarded(resource, token, Op.delete(lock(resource), DeleteOption.DEFAULT))
        .thenApply(
            response -> {
              require(response.isSucceeded(), "a release was refused", resource);
              return token;
            });
  }

  @Override
  public void locked(String resource, Runnable work) {
    ByteSequence key = Waits.result(etcd.getLockClient().lock(lock(resource), session)).getKey();
    work.run();
    Waits.result(etcd.getLockClient().unlock(key));
  }

  @Override
  public void close() {
    keepAlives.close();
    etcd.close();
  }
}
