package io.fencelog.cli.leases;

import io.fencelog.cli.Exit;
import io.fencelog.cli.Failure;
import io.fencelog.cli.IdempotentCommand;
import io.fencelog.cli.Json;
import io.fencelog.cli.Remote;
import io.fencelog.cli.input.DurationConverter;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    description = {
      "End your lease, so that the next in line gets it at once.",
      "Removes the lease file. Exits 11 if the lease was already over. A task goes back to its queue; to finish it, use `commit`."
    },
    footer = {
      "  fencelog release reports/daily --token \"$token\"",
      "  fencelog release --lease-file task.lease --cool-down 1m --reason 'rate limited'"
    })
public final class ReleaseCommand extends IdempotentCommand {
  @Parameters(paramLabel = "RESOURCE", description = "The leased name, or every name of a set.")
  List<String> resources = new ArrayList<>();

  @Mixin LeaseOptions lease = new LeaseOptions();

  @Option(
      names = "--cool-down",
      paramLabel = "DURATION",
      converter = DurationConverter.class,
      description =
          "Keep the resource from everyone for this long, or delay the task's next attempt.")
  @Nullable Duration coolDown;

  @Option(
      names = "--reason",
      paramLabel = "TEXT",
      description = "Why, for the record and the task.")
  @Nullable String reason;

  @Override
  protected int run(Remote remote) throws InterruptedException {
    LeaseFile saved = lease.saved();
    List<String> named = lease.path.resources(resources);
    if (saved == null) {
      return print(change(remote, "release", withOptions(lease.identifyAll(remote, named))));
    }
    LeaseOptions.requireWhole(saved, named);
    Json body =
        saved.token() == null
            ? saved.target().byTicket(saved.ticket())
            : withOptions(LeaseOptions.request(saved.resources(), saved.token()));
    Json answer;
    try {
      answer = change(remote, "release", body);
    } catch (Failure failure) {
      // Keep the file on UNKNOWN_TOKEN: the user may have named the wrong server, and the lease may
      // still be live on the right one.
      if (failure.exit() == Exit.LOST && !failure.code().equals("UNKNOWN_TOKEN")) {
        saved.delete();
      }
      throw failure;
    }
    saved.delete();
    return print(answer);
  }

  private Json withOptions(Json body) {
    return body.with("coolDownMs", coolDown).with("reason", reason);
  }
}
