package io.fencelog.coordinator.simulation;

import static io.fencelog.coordinator.simulation.Invariants.require;

import io.fencelog.avro.EntryInfo;
import io.fencelog.avro.Write;
import io.fencelog.schemas.Protocol;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** The promises about the versions of entries, and about what a purge does to them. */
final class EntryInvariants {
  /** The last change of each entry, by resource and key. */
  private final Map<String, Write> entries = new TreeMap<>();

  /** The entries whose deletes a purge has yet to publish. */
  private final Map<String, Write> purged = new HashMap<>();

  void changed(Write write) {
    boolean byPurge = write.getHolder().equals(Protocol.PURGE_HOLDER);
    Write last = byPurge ? purged.remove(row(write)) : entries.put(row(write), write);
    require(!byPurge || last != null, "a purge deletes what there was", write);
    long next = last == null ? 1 : last.getVersion() + 1;
    require(write.getVersion() == next, "versions count up", write);
  }

  void purged(String resource) {
    for (Write last : List.copyOf(entries.values())) {
      if (last.getResource().equals(resource) && entries.remove(row(last)).getValue() != null) {
        purged.put(row(last), last);
      }
    }
  }

  /** The step is over. No resource here has so many entries that its purge needs another. */
  void end() {
    require(purged.isEmpty(), "a purge deletes what there was", purged);
  }

  void checkList(List<EntryInfo> listed) {
    List<EntryInfo> expected =
        entries.values().stream()
            .filter(last -> last.getValue() != null)
            .map(
                last ->
                    new EntryInfo(
                        last.getResource(),
                        last.getKey(),
                        last.getValue(),
                        last.getVersion(),
                        last.getToken()))
            .toList();
    require(listed.equals(expected), "lists agree", expected + " but " + listed);
  }

  private static String row(Write write) {
    return write.getResource() + '\t' + write.getKey();
  }
}
