package io.fencelog.cli;

import io.fencelog.client.FencelogException;
import io.fencelog.client.internal.Call;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.UUID;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** What every client verb shares: the server, the form of the output and the report of failure. */
@Command(sortOptions = false, abbreviateSynopsis = true, footerHeading = "%nExamples:%n")
abstract class ClientCommand implements Callable<Integer> {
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

  @Option(names = "--json", order = 101, description = "Print the result, or the refusal, as JSON.")
  boolean json;

  @Option(
      names = "--request-id",
      order = 102,
      paramLabel = "ID",
      description = "Calls with the same id within 15 minutes take effect once.")
  @Nullable String requestId;

  @Option(
      names = "--timeout",
      order = 103,
      paramLabel = "DURATION",
      converter = DurationConverter.class,
      description = "How long to try for an answer. Default: 20s, or 2s if no server is there.")
  @Nullable Duration timeout;

  /** Does the verb's work and returns the exit code, or throws a {@link Failure}. */
  abstract int run(Remote remote) throws InterruptedException;

  @Override
  public final Integer call() throws InterruptedException {
    try {
      if (requestId != null && !requestId.matches("[!-~]([ -~]{0,510}[!-~])?")) {
        throw Failure.usage("--request-id must be 1 to 512 printable ASCII characters");
      }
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

  void report(Failure failure) {
    Output.note(failure.getMessage());
    if (json) {
      Output.line(failure.problem());
    }
  }

  /**
   * Sends the verb's one state-changing request. If the outcome is unknown, the error says how to
   * repeat the request safely.
   */
  final Json change(Remote remote, String verb, Json body) throws InterruptedException {
    String id = requestId == null ? UUID.randomUUID().toString() : requestId;
    try {
      return remote.post(verb, body, id);
    } catch (Failure failure) {
      throw failure.exit() == Exit.UNAVAILABLE && remote.api().reached()
          ? failure.adding(
              ". It may have taken effect: to find out, repeat it with --request-id " + id)
          : failure;
    }
  }

  /** The id for one of a verb's several requests, if the user gave one. The first is part 0. */
  final @Nullable String requestId(long part) {
    return requestId == null || part == 0 ? requestId : requestId + "#" + part;
  }

  /** Prints the answer, or without --json the number in it that a script wants. */
  final int print(Json answer, String number) {
    long value = answer.required(number);
    Output.line(json ? answer : value);
    return Exit.DONE;
  }

  /** For a verb that is silent without --json. */
  final int print(Json answer) {
    if (json) {
      Output.line(answer);
    }
    return Exit.DONE;
  }
}
