package io.fencelog.coordinator.faults;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.fencelog.coordinator.faults.Op.Kind;
import io.fencelog.coordinator.faults.Op.Result;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.io.Writer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;

/** The history of a run: a file with one {@link Op} a line, as JSON. Thread-safe. */
final class History implements AutoCloseable {
  private static final ObjectMapper JSON = new ObjectMapper();

  private final Writer file;
  private final List<Op> acknowledged = new ArrayList<>();
  private int faults;

  History(Path path) throws IOException {
    file = Files.newBufferedWriter(path);
  }

  /** Each call once, as it was last recorded. */
  static List<Op> read(Path path) throws IOException {
    var calls = new LinkedHashMap<String, Op>();
    try (var lines = Files.lines(path)) {
      lines.map(History::parse).forEach(op -> calls.put(op.id(), op));
    }
    return List.copyOf(calls.values());
  }

  static Op parse(String line) {
    try {
      return JSON.readValue(line, Op.class);
    } catch (JsonProcessingException e) {
      throw new IllegalArgumentException("not a line of a history: " + line, e);
    }
  }

  static String line(Op op) {
    try {
      return JSON.writeValueAsString(op);
    } catch (JsonProcessingException e) {
      throw new UncheckedIOException(e);
    }
  }

  synchronized void add(Op op) {
    try {
      file.append(line(op)).append('\n').flush();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    if (op.is(Kind.WRITE, Result.OK)) {
      acknowledged.add(op);
    } else if (op.is(Kind.FAULT, Result.OK)) {
      faults++;
    }
  }

  synchronized int faults() {
    return faults;
  }

  /** The acknowledged writes that were begun after a time. */
  synchronized List<Op> writesSince(long time) {
    return acknowledged.stream().filter(write -> write.start() > time).toList();
  }

  /** The longest time without an acknowledged write, between a time and the last such write. */
  synchronized long longestSilenceSince(long time) {
    return Evidence.longestSilence(acknowledged, time);
  }

  @Override
  public synchronized void close() throws IOException {
    file.close();
  }
}
