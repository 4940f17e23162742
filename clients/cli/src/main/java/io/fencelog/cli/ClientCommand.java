package io.fencelog.cli;

import io.fencelog.cli.input.DurationConverter;
import io.fencelog.cli.output.Output;
import io.fencelog.client.FencelogException;
import io.fencelog.client.internal.Call;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** What every client verb shares: the options that find the server, and the report of a failure. */
@Command(sortOptions = false, abbreviateSynopsis = true, footerHeading = "%nExamples:%n")
public abstract class ClientCommand implements Callable<Integer> {
  @Option(
      names = "--url",
      order = 100,
      paramLabel = "URL",
      description = {
        "The server, or several with commas between them. Default: FENCELOG_URL, or "
            + Remote.DEFAULT_URL
            + ". An API key is taken from FENCELOG_KEY."
      })
  @Nullable String url;

  @Option(
      names = "--timeout",
      order = 103,
      paramLabel = "DURATION",
      converter = DurationConverter.class,
      description = "How long to try for an answer. Default: 20s, or 2s if no server is there.")
  protected @Nullable Duration timeout;

  /** Does the verb's work and returns the exit code, or throws a {@link Failure}. */
  protected abstract int run(Remote remote) throws InterruptedException;

  @Override
  public final Integer call() throws InterruptedException {
    try {
      checkSharedOptions();
      // With a longer timeout, a retry could fall outside the server's deduplication window.
      if (timeout != null && (timeout.isZero() || timeout.compareTo(Call.MAX_TIMEOUT) > 0)) {
        throw Failure.usage("--timeout must be from 1ms to 10m");
      }
      return run(Remote.of(url, timeout, System.getenv()));
    } catch (FencelogException e) {
      Failure failure = Failure.of(e);
      report(failure);
      return failure.exit();
    } catch (UncheckedIOException e) {
      // A broken pipe is not reported: it is normal when a reader such as `head` has had enough.
      if (!String.valueOf(e.getMessage()).contains("Broken pipe")) {
        Output.note("cannot write the output: " + e.getMessage());
      }
      return Exit.FAILED;
    }
  }

  /** Refuses a bad value of an option that several verbs share. */
  void checkSharedOptions() {}

  protected void report(Failure failure) {
    Output.note(failure.getMessage());
  }
}
