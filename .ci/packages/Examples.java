import static java.nio.charset.StandardCharsets.UTF_8;

import io.fencelog.avro.EntryInfo;
import io.fencelog.avro.TaskState;
import io.fencelog.avro.Write;
import io.fencelog.client.*;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/**
 * The manual's Java examples, which .ci/check.d/packages puts in, with what each takes as given.
 */
public class Examples {
  static Fencelog fencelog;
  static boolean running = true;
  static String followed;
  static long resumed;

  public static void main(String[] arguments) throws Exception {
    readme();
    try (var client = Fencelog.connect("127.0.0.1:9092")) {
      fencelog = client;
      expect("three columns", read("config/board", "layout"));

      pool(List.of("tasks/1", "tasks/2"));
      expect("tasks/1", read("tasks/1", "result"));
      expect("tasks/2", read("tasks/2", "result"));

      set(bytes("90"), bytes("110"));
      expect("90", read("accounts/a", "balance"));
      expect("110", read("accounts/b", "balance"));

      long handed = fencelog.transfer("tasks/3", Transfer.to("worker-2").reason("an example"));
      handOver();
      expect(handed, resumed);

      lead("ann", bytes("ann:8080"));
      expect("ann:8080", followed);

      Hello.main(arguments);
      expect("two columns", read("config/board", "layout"));

      hold(new Job());
      expect(fencelog.inspect("reports/daily").token(), resumed);

      share(bytes("a parser"));
      expect("a parser", read("repo/src/app.py", "summary"));

      String saved = fencelog.position().toString();
      try (Lease lease = fencelog.lease("config/board").acquire()) {
        write(lease, lease.token(), bytes("plain"), bytes("edited"));
      }
      expect(false, fencelog.read("config/board", "layout").isPresent());

      running = true;
      subscribe(saved, new View());
      expect("config/board", followed);

      queue(Map.of("1", bytes("why")));
      expect(1L, fencelog.queue("review").counts().getReady());

      var workers = Map.of("bootstrap.servers", "127.0.0.1:9092", "fencelog.principal", "workers");
      try (var workerTwo = Fencelog.connect(workers)) {
        reassign(
            fencelog.transfer("tasks/17", Transfer.to("worker-1").reason("an example")), workerTwo);
      }
    }
  }

  static void readme() throws Exception {
    // example: README.md java 1
  }

  static void pool(List<String> tasks) throws Exception {
    // example: docs/swarms.md java 1
  }

  static byte[] solve(String task) {
    return bytes(task);
  }

  static void set(byte[] less, byte[] more) throws Exception {
    // example: docs/swarms.md java 2
  }

  static void handOver() throws Exception {
    // example: docs/swarms.md java 3
  }

  static void resume(Lease lease) {
    resumed = lease.token();
  }

  static void lead(String name, byte[] address) throws Exception {
    // example: docs/swarms.md java 4
  }

  /** The leader's work is to be its own follower. */
  static void schedule(Lease lease) throws Exception {
    // example: docs/swarms.md java 5
  }

  static void connectTo(String address) {
    followed = address;
    running = false;
  }

  static void hold(Job job) throws Exception {
    // example: docs/java-client.md java 2
  }

  static class Job {
    void run(long token) {
      resumed = token;
    }

    void cancel() {}
  }

  static void share(byte[] bytes) throws Exception {
    // example: docs/swarms.md java 6
  }

  static void build() {
    expect(true, fencelog.leasesCovering("repo/src").findAny().orElseThrow().getShared());
  }

  static void write(Lease lease, long token, byte[] bytes, byte[] edited) {
    // example: docs/java-client.md java 3
  }

  static void subscribe(String saved, View view) throws Exception {
    // example: docs/java-client.md java 5
  }

  static class View {
    void update(Write write, String position) {
      followed = write.getResource();
      running = false;
    }
  }

  static void reassign(long token, Fencelog workerTwo) throws Exception {
    // example: docs/java-client.md java 4
    expect(next, lease.token());
  }

  static void queue(Map<String, byte[]> questions) throws Exception {
    // example: docs/java-client.md java 6
    expect(1, results.size());
    expect(0L, research.counts().getFinished());
  }

  static byte[] bytes(String text) {
    return text.getBytes(UTF_8);
  }

  static String read(String resource, String key) {
    return fencelog.read(resource, key).orElseThrow().text();
  }

  static void expect(Object expected, Object actual) {
    if (!Objects.equals(expected, actual)) {
      throw new AssertionError("expected " + expected + ", but got " + actual);
    }
  }
}
