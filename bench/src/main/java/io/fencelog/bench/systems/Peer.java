package io.fencelog.bench.systems;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.fencelog.bench.load.Waits;
import io.fencelog.bench.process.Server;
import io.fencelog.bench.process.Site;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.regex.Pattern;

/**
 * A running system other than Fencelog.
 *
 * @param port the leader's, which spares its clients a hop
 * @param version with the system's name
 */
record Peer(Server server, int port, String version) {
  private static final int ANSWER_TIMEOUT_MS = 5_000;

  String address() {
    return Site.LOOPBACK + ":" + port;
  }

  /** Waits until one of the replicas answers a request with a match for a pattern. */
  static int leader(Site site, List<Integer> ports, String request, String pattern) {
    var leader = new AtomicInteger();
    Pattern leads = Pattern.compile(pattern);
    Waits.until(
        "a leader",
        () -> {
          site.requireAlive();
          ports.stream()
              .filter(port -> leads.matcher(ask(port, request)).find())
              .forEach(leader::set);
          return leader.get() != 0;
        });
    return leader.get();
  }

  private static String ask(int port, String request) {
    try (var socket = new Socket(InetAddress.getLoopbackAddress(), port)) {
      socket.setSoTimeout(ANSWER_TIMEOUT_MS);
      socket.getOutputStream().write(request.getBytes(UTF_8));
      return new String(socket.getInputStream().readAllBytes(), UTF_8);
    } catch (IOException notYet) {
      return "";
    }
  }
}
