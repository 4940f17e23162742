package io.fencelog.coordinator.faults;

import static java.util.stream.Collectors.toCollection;
import static java.util.stream.Collectors.toMap;

import io.fencelog.avro.EntryInfo;
import io.fencelog.avro.TaskState;
import io.fencelog.avro.Write;
import io.fencelog.client.Change;
import io.fencelog.client.Entry;
import io.fencelog.client.Fencelog;
import io.fencelog.client.Lease;
import io.fencelog.client.LeaseLostException;
import io.fencelog.coordinator.log.Cluster;
import io.fencelog.coordinator.log.TopicReader;
import io.fencelog.coordinator.tools.backup.BackupFolder;
import io.fencelog.coordinator.tools.replay.Meter;
import io.fencelog.coordinator.tools.replay.Topic;
import java.io.File;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.function.BooleanSupplier;
import java.util.stream.Stream;

/**
 * Kills {@code backup}, {@code trim} and {@code restore} in the middle of their work, runs them
 * again, and checks the result. A backup's progress shows in its folder. That of the others shows
 * in the requests that Kafka's client logs.
 */
final class ToolFaults {
  private static final int ATTEMPTS = 5;

  private interface Attempt {
    /** Returns false if the verb finished before it could be killed. */
    boolean kill() throws IOException, InterruptedException;
  }

  private final Site site;
  private final Random random;
  private final String backup;

  ToolFaults(Site site, Random random) {
    this.site = site;
    this.random = random;
    this.backup = site.backup().toString();
  }

  void killBackup() throws IOException, InterruptedException {
    long before = Files.exists(site.backup()) ? savedUntil() : 0;
    untilKilled(
        () -> {
          BooleanSupplier moment = afterChanges(random.nextInt(1, 5));
          try (Tool tool = site.launch(site.cluster, "backup", backup)) {
            return tool.killAt(moment);
          }
        });
    Site.require(savedUntil() >= before, "the killed backup lost records");
    long end = site.cluster.endOffset(site.admin, site.cluster.namespace().commands());
    site.run(site.cluster, "backup", backup);
    Site.require(savedUntil() >= end, "the backup stops short of offset " + end);
    site.run(site.cluster, "backup", backup, "--verify");
    site.run(site.cluster, "audit", "--backup", backup, "--offline");
  }

  /** Becomes true once the backup's data files have been seen to change that often. */
  private BooleanSupplier afterChanges(int changes) {
    var seen = new HashSet<>(List.of(dataFiles()));
    return () -> seen.add(dataFiles()) && seen.size() > changes;
  }

  private Map<String, Long> dataFiles() {
    File[] files = new File(backup).listFiles((folder, name) -> name.endsWith(".avro"));
    return files == null
        ? Map.of()
        : Arrays.stream(files).collect(toMap(File::getName, File::length));
  }

  /** Opening a backup verifies it. */
  private long savedUntil() {
    return BackupFolder.open(site.backup(), Meter.NONE).end(Topic.COMMANDS);
  }

  void killTrim() throws IOException, InterruptedException {
    long before = logStart();
    untilKilled(
        () -> {
          site.run(site.cluster, "backup", backup);
          String request = random.nextInt(3) == 0 ? "FETCH" : "DELETE_RECORDS";
          return killAtRequest(request, 1, site.cluster, "trim", backup);
        });
    site.run(site.cluster, "trim", backup);
    Site.require(logStart() > before, "the log was not trimmed");
    // This verifies the backup, and fails on a gap between it and what Kafka still has.
    site.run(site.cluster, "audit", "--backup", backup);
  }

  private long logStart() {
    try (var log = new TopicReader(site.cluster, site.cluster.namespace().commands())) {
      return log.start();
    }
  }

  /** The restore goes to a namespace of its own, while the original is served on. */
  void killRestore() throws IOException, InterruptedException {
    site.run(site.cluster, "backup", backup);
    Cluster restored = site.newNamespace("restored");
    String[] options = {backup, "--from-namespace=" + site.cluster.namespace()};
    untilKilled(
        () -> {
          site.deleteTopics(restored);
          // It produces the genesis, then what the backup held, and then the record that opens it.
          int produced = random.nextInt(4);
          return produced == 0
              ? killAtRequest("CREATE_TOPICS", 2, restored, "restore", options)
              : killAtRequest("PRODUCE", produced, restored, "restore", options);
        });
    if (!servesTheBackup(restored)) {
      site.run(restored, "restore", options);
      Site.require(servesTheBackup(restored), restored + " is not served");
    }
    site.deleteTopics(restored);
  }

  /** A namespace may refuse to be served. If it is served, it must have all that the backup had. */
  private boolean servesTheBackup(Cluster restored) throws IOException, InterruptedException {
    String state = "--state-dir=" + site.data(restored.namespace().name());
    try (Tool serve = site.launch(restored, "serve", "--port=0", state)) {
      if (!serve.becomesReady()) {
        return false;
      }
      Map<String, Write> saved = lastWritesBefore(savedUntil());
      Site.require(!saved.isEmpty(), "the backup has no write");
      long issued = site.cluster.endOffset(site.admin, site.cluster.namespace().commands());
      try (var fencelog = Site.connect(restored)) {
        var ofTasks = new ArrayList<Write>();
        for (Write write : saved.values()) {
          if (write.getResource().startsWith(QueueWorker.QUEUE)) {
            ofTasks.add(write);
          } else {
            requireRestored(fencelog, write, issued);
          }
        }
        requireTasksRestored(fencelog, ofTasks);
      }
      Site.say("%s has the backup's %d entries", restored.namespace(), saved.size());
      return true;
    }
  }

  /** From the original's writes topic, so that the restore is not compared with its own source. */
  private Map<String, Write> lastWritesBefore(long position) {
    var last = new HashMap<String, Write>();
    site.readWrites(
        write -> write.getPosition() >= position,
        (offset, write) -> last.put(write.getResource() + '\t' + write.getKey(), write));
    return last;
  }

  private static void requireRestored(Fencelog fencelog, Write write, long issued)
      throws InterruptedException {
    String resource = write.getResource();
    Entry entry = fencelog.read(resource, "").orElse(null);
    Site.require(
        entry != null
            && entry.version() == write.getVersion()
            && entry.token() == write.getToken()
            && ByteBuffer.wrap(entry.value()).equals(write.getValue()),
        "the restore has %s in place of %s".formatted(entry, write));
    try {
      fencelog.apply(resource, write.getToken(), Change.write("", new byte[0]));
      throw new IllegalStateException("the restore accepts the old token of " + write);
    } catch (LeaseLostException expected) {
      // A restore ends every lease.
    }
    try (Lease lease = fencelog.lease(resource).acquire()) {
      Site.require(lease.token() > issued, "the restore granted the low token " + lease.token());
    }
  }

  /** The tasks are many, so they are compared by lists. A task is finished if it has a result. */
  private static void requireTasksRestored(Fencelog fencelog, List<Write> saved) {
    requireSame(
        "entries of tasks",
        fencelog.entries(QueueWorker.resource("")),
        saved.stream()
            .map(
                w ->
                    new EntryInfo(
                        w.getResource(), w.getKey(), w.getValue(), w.getVersion(), w.getToken())));
    requireSame(
        "finished tasks",
        fencelog
            .queue(QueueWorker.QUEUE)
            .tasks(TaskState.FINISHED)
            .map(task -> QueueWorker.resource(task.getId())),
        saved.stream().filter(w -> w.getKey().equals(QueueWorker.RESULT)).map(Write::getResource));
  }

  private static <T> void requireSame(String what, Stream<T> restored, Stream<T> saved) {
    Set<T> extra = restored.collect(toCollection(HashSet::new));
    List<T> missing = saved.filter(each -> !extra.remove(each)).toList();
    Site.require(
        extra.isEmpty() && missing.isEmpty(),
        "the restore has the %s %s in place of %s".formatted(what, extra, missing));
  }

  private boolean killAtRequest(
      String request, int count, Cluster cluster, String verb, String... options)
      throws IOException, InterruptedException {
    Site.say("killing %s at its %s request %d", verb, request, count);
    try (Tool tool = site.launch(List.of("-DFENCELOG_LIBRARY_LOG=DEBUG"), cluster, verb, options)) {
      return tool.killAt(() -> tool.printed("Sending " + request + " request") >= count);
    }
  }

  private static void untilKilled(Attempt attempt) throws IOException, InterruptedException {
    for (int attempts = 1; !attempt.kill(); attempts++) {
      Site.require(attempts < ATTEMPTS, "the verb always finished before it could be killed");
      Site.say("it finished before it could be killed, and is run again");
    }
  }
}
