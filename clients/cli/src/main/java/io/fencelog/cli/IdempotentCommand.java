package io.fencelog.cli;

import java.util.UUID;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/**
 * A client verb that takes {@code --request-id}, under which it is safe to repeat. Some verbs that
 * change nothing take the option too, because 0.1.0 gave it to every verb.
 */
public abstract class IdempotentCommand extends JsonCommand {
  @Option(
      names = "--request-id",
      order = 102,
      paramLabel = "ID",
      description = "Calls with the same id within 15 minutes take effect once.")
  protected @Nullable String requestId;

  @Override
  final void checkSharedOptions() {
    if (requestId != null && !requestId.matches("[!-~]([ -~]{0,510}[!-~])?")) {
      throw Failure.usage("--request-id must be 1 to 512 printable ASCII characters");
    }
  }

  /**
   * Sends the verb's one state-changing request. If the outcome is unknown, the error says how to
   * repeat the request safely.
   */
  protected final Json change(Remote remote, String verb, Json body) throws InterruptedException {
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
  protected final @Nullable String requestId(long part) {
    return requestId == null || part == 0 ? requestId : requestId + "#" + part;
  }
}
