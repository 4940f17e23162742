package io.fencelog.bench.systems;

import static io.fencelog.bench.load.Failure.require;

import io.fencelog.bench.load.Failure;
import io.fencelog.bench.process.Site;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.apache.curator.framework.CuratorFramework;
import org.apache.curator.framework.CuratorFrameworkFactory;
import org.apache.curator.framework.recipes.locks.InterProcessMutex;
import org.apache.curator.retry.RetryOneTime;
import org.apache.zookeeper.CreateMode;
import org.apache.zookeeper.KeeperException;
import org.apache.zookeeper.KeeperException.Code;
import org.apache.zookeeper.Op;
import org.apache.zookeeper.ZooDefs.Ids;
import org.apache.zookeeper.ZooKeeper;

/**
 * ZooKeeper through Curator's mutex, and otherwise through the asynchronous calls of Curator's
 * session, which pipeline. A lock is an ephemeral node, and a write checks that node's version.
 */
final class ZooKeeperClient implements Client {
  private final CuratorFramework curator;
  private final ZooKeeper session;

  private ZooKeeperClient(int port) {
    curator = CuratorFrameworkFactory.newClient(Site.LOOPBACK + ":" + port, new RetryOneTime(100));
    curator.start();
    try {
      require(curator.blockUntilConnected(1, TimeUnit.MINUTES), "ZooKeeper is silent on", port);
      session = curator.getZookeeperClient().getZooKeeper();
    } catch (Exception e) {
      throw new Failure("cannot connect to ZooKeeper: " + e.getMessage(), e);
    }
  }

  static Subject subject(Peer zooKeeper) {
    String versions =
        zooKeeper.version() + " with Curator " + Programs.version(CuratorFramework.class);
    return new LeaseSubject(
        zooKeeper.server(), versions, 'a', () -> new ZooKeeperClient(zooKeeper.port()));
  }

  private static String lock(String resource) {
    return "/l-" + resource;
  }

  private static String entry(String resource) {
    return "/e-" + resource;
  }

  private static <T> void finish(CompletableFuture<T> future, int code, Supplier<T> result) {
    if (code == Code.OK.intValue()) {
      future.complete(result.get());
    } else {
      future.completeExceptionally(KeeperException.create(Code.get(code)));
    }
  }

  /** Gives the id of the transaction that made the node. */
  private CompletableFuture<Long> createNode(String path, CreateMode mode) {
    var created = new CompletableFuture<Long>();
    session.create(
        path,
        new byte[0],
        Ids.OPEN_ACL_UNSAFE,
        mode,
        (code, asked, context, name, stat) -> finish(created, code, () -> stat.getCzxid()),
        null);
    return created;
  }

  @Override
  public CompletableFuture<Long> hold(String resource) {
    long firstVersion = 0;
    return createNode(lock(resource), CreateMode.EPHEMERAL)
        .thenCombine(createNode(entry(resource), CreateMode.PERSISTENT), (a, b) -> firstVersion);
  }

  @Override
  public CompletableFuture<Boolean> write(String resource, long token, byte[] value) {
    var accepted = new CompletableFuture<Boolean>();
    session.multi(
        List.of(Op.check(lock(resource), (int) token), Op.setData(entry(resource), value, -1)),
        (code, path, context, results) -> {
          if (code == Code.BADVERSION.intValue()) {
            accepted.complete(false);
          } else {
            finish(accepted, code, () -> true);
          }
        },
        null);
    return accepted;
  }

  @Override
  public CompletableFuture<byte[]> read(String resource) {
    var value = new CompletableFuture<byte[]>();
    session.getData(
        entry(resource),
        false,
        (code, path, context, data, stat) -> finish(value, code, () -> data),
        null);
    return value;
  }

  @Override
  public CompletableFuture<Long> cycle(String resource) {
    return createNode(lock(resource), CreateMode.EPHEMERAL)
        .thenCompose(
            token -> {
              var released = new CompletableFuture<Long>();
              session.delete(
                  lock(resource),
                  0,
                  (code, path, context) -> finish(released, code, () -> token),
                  null);
              return released;
            });
  }

  @Override
  public void locked(String resource, Runnable work) throws Exception {
    var mutex = new InterProcessMutex(curator, lock(resource));
    mutex.acquire();
    work.run();
    mutex.release();
  }

  @Override
  public void close() {
    curator.close();
  }
}
