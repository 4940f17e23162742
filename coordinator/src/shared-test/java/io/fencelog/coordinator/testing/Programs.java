package io.fencelog.coordinator.testing;

import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import org.opentest4j.TestAbortedException;

/** Outside programs that a test needs. Without one, the test is skipped; with CI=true, it fails. */
public final class Programs {
  private Programs() {}

  /** Finds a program on the PATH. */
  public static Path require(String name) {
    return Arrays.stream(System.getenv().getOrDefault("PATH", "").split(File.pathSeparator))
        .map(folder -> Path.of(folder, name))
        .filter(path -> Files.isRegularFile(path) && Files.isExecutable(path))
        .findFirst()
        .orElseThrow(() -> missing(name + " is not on the PATH"));
  }

  /** For what is not a program on the PATH, such as a Python package. */
  public static void require(boolean present, String whatIsMissing) {
    if (!present) {
      throw missing(whatIsMissing);
    }
  }

  private static RuntimeException missing(String reason) {
    if ("true".equals(System.getenv("CI"))) {
      return new IllegalStateException(reason + ", and with CI=true no test may be skipped");
    }
    System.err.println("Skipped: " + reason);
    return new TestAbortedException(reason);
  }
}
