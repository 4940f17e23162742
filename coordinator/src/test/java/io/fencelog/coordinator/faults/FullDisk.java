package io.fencelog.coordinator.faults;

import static java.nio.file.StandardOpenOption.APPEND;
import static java.nio.file.StandardOpenOption.CREATE;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.fencelog.client.Lease;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.Executors;
import java.util.function.Predicate;

/**
 * Fills the disk under the active coordinator. The other must take over while it is full, and the
 * same process must decide again once there is room.
 */
final class FullDisk {
  /** The resource whose large values make RocksDB write. It is not part of the history. */
  static final String BALLAST = "ballast";

  private static final String NO_SPACE = "No space left on device";

  /** Together they overflow RocksDB's write buffer of up to 64 MiB; until then it needs no disk. */
  private static final int VALUES = 140;

  private static final int VALUE_BYTES = 500_000;

  private FullDisk() {}

  static void inflict(Site site, Node victim) throws IOException, InterruptedException {
    Node other = site.otherThan(victim);
    Path filler = site.disk(victim).resolve("filler");
    Predicate<String> logged = victim.watchLog();
    try (var witness = new Witness(site);
        var fencelog = Site.connect(site.cluster);
        Lease ballast = fencelog.lease(BALLAST).ttl(Duration.ofHours(1)).acquire()) {
      resize(site.disk(victim), "256m");
      fill(filler);
      // Whatever room the coordinator makes by deleting its own files is taken too.
      var refill = Executors.newSingleThreadScheduledExecutor();
      var unused = refill.scheduleWithFixedDelay(() -> fill(filler), 0, 5, MILLISECONDS);
      try {
        for (int key = 0; key < VALUES; key++) {
          ballast.write("key" + key, new byte[VALUE_BYTES]);
        }
        Site.await(victim.name + " to meet its full disk", () -> logged.test(NO_SPACE));
        Site.await(other.name + " to take over", () -> site.active().equals(Optional.of(other)));
        witness.endOne();
        for (int key = 0; key < VALUES; key++) {
          ballast.delete("key" + key);
        }
        // The victim tries again meanwhile, which must not keep the other from deciding.
        Thread.sleep(5_000);
        site.awaitWrite();
      } finally {
        refill.shutdown();
        refill.awaitTermination(Site.PATIENCE.toMillis(), MILLISECONDS);
        Files.delete(filler);
        resize(site.disk(victim), "2g");
      }
      other.stop();
      witness.testify();
      other.startOnce();
    }
  }

  /** At other times it has room to spare, without which a folder is deleted and not set aside. */
  private static void resize(Path disk, String size) {
    Network.shell("mount -o remount,size=%s '%s'".formatted(size, disk));
  }

  private static void fill(Path filler) {
    try (var out = Files.newOutputStream(filler, CREATE, APPEND)) {
      byte[] block = new byte[64 << 10];
      while (true) {
        out.write(block);
      }
    } catch (IOException full) {
      // That was the aim. The coordinator's log shows whether it was met.
    }
  }
}
