package io.fencelog.coordinator.overload;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetSocketAddress;
import java.net.URI;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.SocketChannel;
import java.util.ArrayDeque;
import java.util.HexFormat;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A careless caller, which ignores Retry-After. All of its connections share one thread, so that it
 * burdens the server with requests, and not by taking the machine's processors.
 */
final class Flood implements AutoCloseable {
  private static final Pattern LENGTH = Pattern.compile("\r\nContent-Length: (\\d+)");
  private static final String END_OF_SNAPSHOT = ": end of snapshot";

  private final InetSocketAddress server;
  private final String key;
  private final Selector selector = Selector.open();
  private final Queue<Connection> unconnected = new ArrayDeque<>();
  private final ByteBuffer input = ByteBuffer.allocate(64 << 10);
  private final Map<Integer, Integer> statuses = new ConcurrentSkipListMap<>();
  private CompletableFuture<Void> running = CompletableFuture.completedFuture(null);
  private volatile boolean closed;

  Flood(String url, String key) throws IOException {
    server = new InetSocketAddress(URI.create(url).getHost(), URI.create(url).getPort());
    this.key = key;
  }

  ByteBuffer get(String path) {
    return request("GET " + path, "\r\n");
  }

  ByteBuffer post(String path, String body) {
    return request("POST " + path, "Content-Length: " + body.length() + "\r\n\r\n" + body);
  }

  ByteBuffer postChunked(String path, String body) {
    String chunk = HexFormat.of().toHexDigits(body.length()) + "\r\n" + body + "\r\n0\r\n\r\n";
    return request("POST " + path, "Transfer-Encoding: chunked\r\n\r\n" + chunk);
  }

  private ByteBuffer request(String line, String rest) {
    String head = "%s HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\n";
    byte[] bytes = (head.formatted(line, key) + rest).getBytes(UTF_8);
    return ByteBuffer.allocateDirect(bytes.length).put(bytes).flip();
  }

  /** Each connection is to send its next request as soon as the last is answered. */
  void loop(int connections, Supplier<ByteBuffer> requests) {
    for (int i = 0; i < connections; i++) {
      unconnected.add(new Connection(requests, true));
    }
  }

  void loop(int connections, ByteBuffer request) {
    loop(connections, request::duplicate);
  }

  /** Each connection is to send these bytes, and then neither send nor read. */
  void stall(int connections, ByteBuffer bytes) {
    for (int i = 0; i < connections; i++) {
      unconnected.add(new Connection(bytes::duplicate, false));
    }
  }

  void start() {
    running = CompletableFuture.runAsync(this::run, task -> new Thread(task, "flood").start());
  }

  /** How often each status was seen. A connection that broke counts as 0. */
  Map<Integer, Integer> statuses() {
    return statuses;
  }

  private void run() {
    try {
      while (!closed) {
        while (!unconnected.isEmpty()) {
          unconnected.remove().open();
        }
        selector.select(ready -> ((Connection) ready.attachment()).advance(), 100);
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  @Override
  public void close() throws IOException {
    closed = true;
    running.join();
    for (SelectionKey open : selector.keys()) {
      open.channel().close();
    }
    selector.close();
  }

  private final class Connection {
    private final Supplier<ByteBuffer> requests;
    private final boolean reads;
    private SocketChannel socket;
    private SelectionKey interest;
    private ByteBuffer unsent;
    private String head;

    /** What is left of the answer's body, once its head has come. A stream has no length. */
    private long unread;

    Connection(Supplier<ByteBuffer> requests, boolean reads) {
      this.requests = requests;
      this.reads = reads;
    }

    void open() throws IOException {
      socket = SocketChannel.open();
      socket.configureBlocking(false);
      interest = socket.register(selector, SelectionKey.OP_CONNECT, this);
      if (socket.connect(server)) {
        ask();
      }
    }

    void advance() {
      try {
        if (interest.isConnectable() && socket.finishConnect()) {
          ask();
        } else if (unsent.hasRemaining()) {
          socket.write(unsent);
          if (!unsent.hasRemaining()) {
            interest.interestOps(reads ? SelectionKey.OP_READ : 0);
          }
        } else {
          read();
        }
      } catch (IOException e) {
        statuses.merge(0, 1, Integer::sum);
        interest.interestOps(0);
      }
    }

    private void ask() {
      unsent = requests.get();
      head = "";
      unread = -1;
      interest.interestOps(SelectionKey.OP_WRITE);
    }

    private void read() throws IOException {
      int count = socket.read(input.clear());
      if (count < 0) {
        throw new IOException("the server hung up");
      }
      String text = new String(input.array(), 0, count, ISO_8859_1);
      if (unread >= 0) {
        unread -= count;
      } else {
        head += text;
        int end = head.indexOf("\r\n\r\n");
        if (end < 0) {
          return;
        }
        statuses.merge(Integer.parseInt(head.substring(9, 12)), 1, Integer::sum);
        Matcher length = LENGTH.matcher(head).region(0, end);
        unread = length.find() ? Long.parseLong(length.group(1)) : Long.MAX_VALUE;
        unread -= head.length() - end - 4;
        head = head.substring(0, end);
      }
      if (text.contains(END_OF_SNAPSHOT) || (unread == 0 && head.contains("Connection: close"))) {
        socket.close();
        unconnected.add(this);
      } else if (unread == 0) {
        ask();
      }
    }
  }
}
