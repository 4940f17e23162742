package io.fencelog.coordinator.testing;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.fencelog.client.internal.Threads;
import java.io.Closeable;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.URI;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;

/** A TCP relay on loopback in front of a server, which a test can break or freeze. */
public final class Relay implements AutoCloseable {
  /** Decides about each piece of data. A piece that is not carried breaks its connection. */
  public interface Filter {
    boolean carries(boolean toServer, String text);
  }

  private final URI server;
  private final Filter filter;
  private final ServerSocket listener;
  private final Set<Socket> sockets = ConcurrentHashMap.newKeySet();
  private volatile CompletableFuture<Void> thawed = CompletableFuture.completedFuture(null);

  public Relay(String url) {
    this(url, (toServer, text) -> true);
  }

  public Relay(String url, Filter filter) {
    this.server = URI.create(url);
    this.filter = filter;
    try {
      listener = new ServerSocket(0, 1_000, InetAddress.getLoopbackAddress());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    Threads.named("relay").newThread(this::accept).start();
  }

  public String url() {
    return "http://127.0.0.1:" + listener.getLocalPort();
  }

  /** Accepts connections, but passes nothing on, as a paused server does. */
  public void freeze() {
    thawed = new CompletableFuture<>();
  }

  public void thaw() {
    thawed.complete(null);
  }

  /** Breaks the connections that are open, and goes on accepting new ones. */
  public void cut() {
    sockets.forEach(Relay::close);
  }

  @Override
  public void close() {
    close(listener);
    cut();
    thaw();
  }

  private static void close(Closeable socket) {
    try {
      socket.close();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private void accept() {
    try {
      while (true) {
        Socket near = listener.accept();
        var far = new Socket(InetAddress.getLoopbackAddress(), server.getPort());
        sockets.addAll(List.of(near, far));
        Threads.named("relay").newThread(() -> pump(near, far, true)).start();
        Threads.named("relay").newThread(() -> pump(far, near, false)).start();
      }
    } catch (IOException closed) {
      // The relay is closed.
    }
  }

  private void pump(Socket from, Socket to, boolean toServer) {
    byte[] buffer = new byte[16 << 10];
    try (from;
        to) {
      to.setTcpNoDelay(true);
      while (true) {
        int count = from.getInputStream().read(buffer);
        thawed.join();
        if (count < 0 || !filter.carries(toServer, new String(buffer, 0, count, UTF_8))) {
          return;
        }
        to.getOutputStream().write(buffer, 0, count);
      }
    } catch (IOException broken) {
      // Closing both sockets passes the break on.
    } finally {
      sockets.remove(from);
    }
  }
}
