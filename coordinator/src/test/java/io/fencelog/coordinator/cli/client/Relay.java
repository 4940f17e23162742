package io.fencelog.coordinator.cli.client;

import io.fencelog.client.internal.Threads;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.URI;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.FutureTask;

/** Passes connections on to a local server, until it is told to let them all hang. */
final class Relay implements AutoCloseable {
  private final ServerSocket listener = new ServerSocket(0, 50, InetAddress.getLoopbackAddress());
  private final List<Socket> sockets = new CopyOnWriteArrayList<>();
  private volatile boolean cut;

  Relay(String url) throws IOException {
    int port = URI.create(url).getPort();
    spawn(
        () -> {
          while (true) {
            Socket client = listener.accept();
            var server = new Socket(InetAddress.getLoopbackAddress(), port);
            sockets.addAll(List.of(client, server));
            spawn(() -> copy(client, server));
            spawn(() -> copy(server, client));
          }
        });
  }

  String url() {
    return "http://127.0.0.1:" + listener.getLocalPort();
  }

  /** From now on, nothing gets through. */
  void cut() {
    cut = true;
  }

  /** Breaks the open connections, and accepts new ones as before. */
  void hangUp() throws IOException {
    for (Socket socket : sockets) {
      socket.close();
    }
  }

  private int copy(Socket from, Socket to) throws IOException {
    byte[] buffer = new byte[8192];
    int count;
    while ((count = from.getInputStream().read(buffer)) >= 0) {
      if (!cut) {
        to.getOutputStream().write(buffer, 0, count);
      }
    }
    to.close();
    return count;
  }

  /** The task ends when its socket is closed. */
  private static void spawn(Callable<?> task) {
    Threads.named("relay").newThread(new FutureTask<>(task)).start();
  }

  @Override
  public void close() throws IOException {
    listener.close();
    hangUp();
  }
}
