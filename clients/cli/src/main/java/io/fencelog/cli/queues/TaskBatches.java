package io.fencelog.cli.queues;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.StandardOpenOption.DELETE_ON_CLOSE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;
import static java.util.Objects.requireNonNull;

import io.fencelog.cli.Exit;
import io.fencelog.cli.Failure;
import io.fencelog.cli.Json;
import io.fencelog.client.internal.http.JsonText;
import io.fencelog.schemas.Protocol;
import java.io.IOException;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import org.jspecify.annotations.Nullable;

/**
 * The tasks of a submission, from when they are checked until they are sent, in batches that each
 * fit a command. All but the last wait in a temporary file, so any number of them fits the heap.
 */
final class TaskBatches implements AutoCloseable {
  /** A command of this size leaves room in its request for those of other callers. */
  private static final int BATCH_BYTES = 256 << 10;

  /** Some tasks, and the number of the line that each came from. */
  record Batch(List<Map<String, Object>> tasks, List<Long> lines) {
    Batch() {
      this(new ArrayList<>(), new ArrayList<>());
    }
  }

  private final Queue<Integer> storedSizes = new ArrayDeque<>();
  private @Nullable FileChannel file;
  private long readAt;
  private Batch last = new Batch();
  private long lastBytes;
  private long count;

  void add(Json task, long line) {
    long size = 3L * task.text("id", "").length() + task.text("valueBase64", "").length();
    int tasks = last.tasks().size();
    if (tasks == Protocol.MAX_ITEMS || (tasks > 0 && lastBytes + size > BATCH_BYTES)) {
      store();
    }
    last.tasks().add(task.fields());
    last.lines().add(line);
    lastBytes += size;
    count++;
  }

  /** How many tasks were added. */
  long count() {
    return count;
  }

  /** Removes the first batch, or returns null if none is left. Nothing may be added afterwards. */
  @Nullable Batch take() {
    if (file != null && !storedSizes.isEmpty()) {
      return load(file, storedSizes.remove());
    }
    Batch batch = last;
    last = new Batch();
    return batch.tasks().isEmpty() ? null : batch;
  }

  @Override
  public void close() {
    try {
      if (file != null) {
        file.close();
      }
    } catch (IOException e) {
      throw failure(e);
    }
  }

  private void store() {
    byte[] bytes =
        JsonText.write(Map.of("tasks", last.tasks(), "lines", last.lines())).getBytes(UTF_8);
    try {
      if (file == null) {
        file =
            FileChannel.open(Files.createTempFile("fencelog", null), READ, WRITE, DELETE_ON_CLOSE);
      }
      Channels.newOutputStream(file).write(bytes);
    } catch (IOException e) {
      throw failure(e);
    }
    storedSizes.add(bytes.length);
    last = new Batch();
    lastBytes = 0;
  }

  @SuppressWarnings("unchecked") // It reads what store wrote.
  private Batch load(FileChannel from, int size) {
    try {
      var stored = JsonText.parse(Channels.newInputStream(from.position(readAt)).readNBytes(size));
      readAt += size;
      return new Batch(
          (List<Map<String, Object>>) requireNonNull(stored.get("tasks")),
          (List<Long>) requireNonNull(stored.get("lines")));
    } catch (IOException e) {
      throw failure(e);
    }
  }

  private static Failure failure(IOException e) {
    return new Failure(
        Exit.FAILED,
        "cannot keep the tasks in %s: %s"
            .formatted(System.getProperty("java.io.tmpdir"), Failure.reason(e)));
  }
}
