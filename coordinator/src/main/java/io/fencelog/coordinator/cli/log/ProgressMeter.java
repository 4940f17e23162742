package io.fencelog.coordinator.cli.log;

import io.fencelog.cli.output.Terminal;
import io.fencelog.coordinator.tools.replay.Meter;
import me.tongfei.progressbar.DelegatingProgressBarConsumer;
import me.tongfei.progressbar.ProgressBar;
import me.tongfei.progressbar.ProgressBarBuilder;
import me.tongfei.progressbar.ProgressBarStyle;
import org.jspecify.annotations.Nullable;

/** A progress bar on standard error, if a person is watching. */
final class ProgressMeter implements Meter, AutoCloseable {
  private static final String ERASE_LINE = "\r\033[K";

  private final boolean terminal = Terminal.isAttached();
  private @Nullable ProgressBar bar;

  @Override
  public void show(String task, long done, long total) {
    if (!terminal) {
      return;
    }
    if (bar != null && !bar.getTaskName().equals(task)) {
      close();
    }
    if (bar == null && done < total) {
      bar =
          new ProgressBarBuilder()
              .setTaskName(task)
              .setInitialMax(total)
              .setStyle(ProgressBarStyle.ASCII)
              .setUpdateIntervalMillis(200)
              // The library's own display takes a new line for each bar, and leaves some behind.
              .setConsumer(new DelegatingProgressBarConsumer(line -> System.err.print('\r' + line)))
              .build();
    }
    if (bar != null) {
      bar.stepTo(done);
      if (done >= total) {
        close();
      }
    }
  }

  /** Takes the bar away. The next task brings a new one. */
  @Override
  public void close() {
    if (bar != null) {
      bar.close();
      System.err.print(ERASE_LINE);
      bar = null;
    }
  }
}
