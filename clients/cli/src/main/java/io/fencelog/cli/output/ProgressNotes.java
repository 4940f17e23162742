package io.fencelog.cli.output;

import java.time.Duration;
import java.util.function.Supplier;

/** Says every few seconds how far a long verb has come, in lines that also suit a log. */
public final class ProgressNotes {
  private static final long INTERVAL_NANOS = Duration.ofSeconds(3).toNanos();

  private long shownAt = System.nanoTime();

  public void show(Supplier<String> message) {
    if (System.nanoTime() - shownAt >= INTERVAL_NANOS) {
      shownAt = System.nanoTime();
      Output.note(message.get());
    }
  }
}
