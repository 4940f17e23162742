package io.fencelog.bench.process;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.Arrays;
import java.util.Locale;

/** The machine, in a sentence. */
public final class Hardware {
  private static final int SYNCS = 201;

  private Hardware() {}

  public static String describe(Site site) {
    Path folder = site.folder("disk");
    try {
      return String.format(
          Locale.ROOT,
          "%d cores (%s), %.0f GiB of memory, %s with a median fsync of %.2f ms, Java %s",
          Runtime.getRuntime().availableProcessors(),
          Usage.field("/proc/cpuinfo", "model name\\s*: (.*)", System.getProperty("os.arch")),
          Long.parseLong(Usage.field("/proc/meminfo", "MemTotal:\\s*(\\d+)", "0")) / 0x1p20,
          Files.getFileStore(folder).type(),
          medianSyncMs(folder.resolve("log")),
          System.getProperty("java.version"));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static double medianSyncMs(Path path) throws IOException {
    long[] nanos = new long[SYNCS];
    try (var file = FileChannel.open(path, StandardOpenOption.CREATE, StandardOpenOption.APPEND)) {
      for (int i = 0; i < SYNCS; i++) {
        file.write(ByteBuffer.allocate(100));
        long start = System.nanoTime();
        file.force(true);
        nanos[i] = System.nanoTime() - start;
      }
    }
    Arrays.sort(nanos);
    return nanos[SYNCS / 2] / 1e6;
  }
}
