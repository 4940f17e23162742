package io.fencelog.coordinator.faults;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.NetworkInterface;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/**
 * A private network in which each process has a namespace and an address of its own, and this
 * process is the router. A cut drops packets without a word, whatever address Kafka advertises.
 */
final class Network {
  /** This process's address. */
  static final String ROUTER = "10.77.0.1";

  /** A network namespace, which lasts as long as its keeper. */
  record Host(String address, Process keeper) {
    List<String> enter() {
      return List.of("nsenter", "--net", "--target", String.valueOf(keeper.pid()));
    }
  }

  private final List<Host> hosts = new ArrayList<>();

  Network() throws IOException {
    NetworkInterface loopback = NetworkInterface.getByName("lo");
    if (loopback != null && loopback.isUp()) {
      throw new IllegalStateException("this needs a network of its own: start it with faults/run");
    }
    shell("ip link set lo up; ip address add %s/32 dev lo".formatted(ROUTER));
    Files.writeString(Path.of("/proc/sys/net/ipv4/ip_forward"), "1");
  }

  Host addHost() throws IOException {
    int number = hosts.size() + 1;
    Process keeper = new ProcessBuilder("unshare", "--net", "sh", "-c", "echo; exec cat").start();
    if (keeper.getInputStream().read() < 0) {
      throw new IOException(new String(keeper.getErrorStream().readAllBytes(), UTF_8));
    }
    var host = new Host("10.77.%d.2".formatted(number), keeper);
    shell(
        """
        ip link add name host$N type veth peer name eth0 netns $PID
        ip address add 10.77.$N.1/24 dev host$N
        ip link set host$N up
        nsenter --net --target $PID sh -ec '
          ip link set lo up
          ip address add 10.77.$N.2/24 dev eth0
          ip link set eth0 up
          ip route add default via 10.77.$N.1'
        """
            .replace("$N", String.valueOf(number))
            .replace("$PID", String.valueOf(keeper.pid())));
    hosts.add(host);
    return host;
  }

  /** Drops all that passes between a host and some others, until the result is run. */
  Runnable cut(Host host, List<Host> others) {
    var rules = new StringBuilder();
    for (Host other : others) {
      for (List<Host> way : List.of(List.of(host, other), List.of(other, host))) {
        // The priority keeps this cut apart from another of the same link.
        rules.append(
            "ip rule VERB priority %d from %s to %s blackhole\n"
                .formatted(hosts.indexOf(host) + 1, way.get(0).address(), way.get(1).address()));
      }
    }
    shell(rules.toString().replace("VERB", "add"));
    return () -> shell(rules.toString().replace("VERB", "delete"));
  }

  static void shell(String script) {
    try {
      Process shell = new ProcessBuilder("sh", "-ec", script).redirectErrorStream(true).start();
      String output = new String(shell.getInputStream().readAllBytes(), UTF_8);
      if (shell.onExit().join().exitValue() != 0) {
        throw new IllegalStateException("%s failed: %s".formatted(script, output));
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
