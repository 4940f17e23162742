package io.fencelog.cli.watch;

import io.fencelog.cli.Exit;
import io.fencelog.cli.Failure;
import io.fencelog.cli.Json;
import io.fencelog.cli.Remote;
import io.fencelog.client.internal.http.EventStream;
import java.time.Duration;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Predicate;

/**
 * Passes a stream's records on, and tells the user of each break and recovery. A stream that has
 * opened is retried for ever. One that has not fails once every server has been tried, unless a
 * server asks for a pause that ends before the timeout.
 */
public final class WatchReader implements EventStream.Reader {
  private final Remote remote;
  private final Predicate<Json> show;
  private final Consumer<String> notes;
  private final long start = System.nanoTime();
  private boolean opened;
  private boolean broken;
  private int failures;

  public WatchReader(Remote remote, Predicate<Json> show, Consumer<String> notes) {
    this.remote = remote;
    this.show = show;
    this.notes = notes;
  }

  @Override
  public boolean record(Map<String, Object> record) {
    return show.test(new Json(record));
  }

  @Override
  public boolean opened(String id) {
    if (broken) {
      notes.accept("reconnected");
    }
    opened = true;
    broken = false;
    return true;
  }

  @Override
  public void broken(String url, String trouble, long retryAfterMs) {
    Duration nextTry = Duration.ofNanos(System.nanoTime() - start).plusMillis(retryAfterMs);
    if (!opened && (retryAfterMs == 0 || nextTry.compareTo(remote.timeout()) > 0)) {
      if (++failures >= remote.api().servers().urls().size()) {
        throw new Failure(Exit.UNAVAILABLE, "cannot watch " + url + " (" + trouble + ")");
      }
    } else if (!broken) {
      notes.accept(trouble + "; reconnecting");
      broken = true;
    }
  }
}
