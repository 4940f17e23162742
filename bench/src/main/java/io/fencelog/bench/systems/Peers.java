package io.fencelog.bench.systems;

import static io.fencelog.bench.process.Site.LOOPBACK;
import static java.util.stream.Collectors.joining;

import io.fencelog.bench.process.Server;
import io.fencelog.bench.process.Site;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/** Starts etcd, ZooKeeper and Redis, each so that it syncs to disk before it acknowledges. */
final class Peers {
  private Peers() {}

  static Peer etcd(Site site, int replicas) {
    List<Integer> ports = Site.freePorts(2 * replicas);
    List<String> urls = ports.stream().map(port -> "http://" + LOOPBACK + ":" + port).toList();
    String cluster =
        IntStream.range(0, replicas)
            .mapToObj(i -> "etcd-" + i + "=" + urls.get(replicas + i))
            .collect(joining(","));
    List<Server> members = new ArrayList<>();
    for (int i = 0; i < replicas; i++) {
      String name = "etcd-" + i;
      List<String> command =
          List.of(
              "etcd",
              "--name=" + name,
              "--data-dir=" + site.folder(name).resolve("data"),
              "--listen-client-urls=" + urls.get(i),
              "--advertise-client-urls=" + urls.get(i),
              "--listen-peer-urls=" + urls.get(replicas + i),
              "--initial-advertise-peer-urls=" + urls.get(replicas + i),
              "--initial-cluster=" + cluster,
              // Room for the whole run, so that it pays for no compaction.
              "--quota-backend-bytes=" + (8L << 30),
              "--logger=zap",
              "--log-level=error");
      members.add(site.start(name, Map.of(), command));
    }
    String metrics = "GET /metrics HTTP/1.0\r\n\r\n";
    return new Peer(
        Server.group(members),
        Peer.leader(site, ports.subList(0, replicas), metrics, "\netcd_server_is_leader 1"),
        "etcd " + Programs.version(site.run("etcd", List.of("etcd", "--version"))));
  }

  static Peer zooKeeper(Site site, int replicas) {
    List<Integer> ports = Site.freePorts(3 * replicas);
    // With no such line, it runs standalone.
    String ensemble =
        IntStream.range(0, replicas > 1 ? replicas : 0)
            .mapToObj(
                i ->
                    "server.%s=%s:%s:%s"
                        .formatted(
                            i + 1, LOOPBACK, ports.get(replicas + i), ports.get(2 * replicas + i)))
            .collect(joining("\n"));
    List<Server> members = new ArrayList<>();
    for (int i = 0; i < replicas; i++) {
      String name = "zookeeper-" + i;
      site.write(name, "myid", List.of(String.valueOf(i + 1)));
      Path settings =
          site.write(
              name,
              "zoo.cfg",
              List.of(
                  "dataDir=" + site.folder(name),
                  "clientPortAddress=" + LOOPBACK,
                  "clientPort=" + ports.get(i),
                  "forceSync=yes",
                  // The default allows only 60 clients from one address.
                  "maxClientCnxns=0",
                  "admin.enableServer=false",
                  "initLimit=10",
                  "syncLimit=5",
                  ensemble));
      members.add(
          site.start(
              name, Map.of(), zooKeeperMain("server.quorum.QuorumPeerMain", settings.toString())));
    }
    return new Peer(
        Server.group(members),
        Peer.leader(site, ports.subList(0, replicas), "srvr", "Mode: (leader|standalone)"),
        "ZooKeeper "
            + Programs.version(
                site.run("zookeeper", zooKeeperMain("version.VersionInfoMain", ""))));
  }

  /** With the collector that gives the most throughput. */
  private static List<String> zooKeeperMain(String main, String argument) {
    return List.of(
        Site.javaTool("java"),
        "-XX:+UseParallelGC",
        "-Xms1g",
        "-cp",
        Programs.ZOOKEEPER.toString(),
        "org.apache.zookeeper." + main,
        argument);
  }

  static Peer redis(Site site) {
    int port = Site.freePort();
    List<String> command = new ArrayList<>(List.of("redis-server", "--bind", LOOPBACK));
    command.addAll(List.of("--port", "" + port, "--dir", site.folder("redis").toString()));
    command.addAll(List.of("--appendonly", "yes", "--appendfsync", "always", "--save", ""));
    Server server = site.start("redis", Map.of(), command);
    server.awaitPort(port);
    String version = Programs.version(site.run("redis", List.of("redis-server", "--version")));
    return new Peer(server, port, "Redis " + version);
  }
}
