package io.fencelog.cli.leases;

import io.fencelog.cli.Exit;
import io.fencelog.cli.IdempotentCommand;
import io.fencelog.cli.Json;
import io.fencelog.cli.Remote;
import io.fencelog.cli.output.Output;
import io.fencelog.cli.output.Terminal;
import io.fencelog.cli.paths.NameTree;
import io.fencelog.schemas.Protocol;
import java.util.LinkedHashMap;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

@Command(
    description = {
      "Show who holds a resource.",
      "With a token or a lease file, exits 11 unless that lease is the live one."
    },
    footer = {
      "  fencelog status reports/daily",
      "  fencelog status --lease-file task.lease || exit"
    })
public final class StatusCommand extends IdempotentCommand {
  @Parameters(paramLabel = "RESOURCE", arity = "0..1", description = "The name to look at.")
  @Nullable String resource;

  @Mixin LeaseOptions lease = new LeaseOptions();

  @Override
  protected int run(Remote remote) throws InterruptedException {
    Json query =
        lease.given()
            ? lease.identify(remote, resource)
            : new Json().with("resource", LeaseOptions.required(lease.path.resource(resource)));
    Json status = remote.get("status", query);
    if (lease.path.given && "FREE".equals(status.text("state"))) {
      status = withLeaseInside(remote, status);
    }
    Output.line(json ? status : Terminal.printable(describe(status)));
    return Exit.DONE;
  }

  /** A path is leased with all that is beneath it, which the server's status does not look at. */
  private static Json withLeaseInside(Remote remote, Json free) throws InterruptedException {
    String name = free.requiredText("resource");
    List<Json> inside =
        remote.get("leases", PathOverlap.query(name).with("limit", 1)).objects("leases");
    if (inside.isEmpty()) {
      return free;
    }
    String held = inside.get(0).requiredText("resource");
    return new Json(new LinkedHashMap<>(inside.get(0).fields()))
        .with("resource", name)
        .with("waiters", free.required("waiters"))
        .with("blockedBy", held.equals(name) ? null : held);
  }

  private static String describe(Json status) {
    String name = status.text("resource", "");
    String other = status.text("blockedBy");
    if (other != null) {
      name += (NameTree.contains(name, other) ? " contains " : " is beneath ") + other + ", which";
    }
    String state = status.text("state", "");
    long waiters = status.required("waiters");
    String queue = waiters == 0 ? "" : ", " + waiters + " waiting";
    if (state.equals("FREE")) {
      String cause = status.text("cause");
      return name + " is free" + (cause == null ? "" : " (last lease: " + cause + ")") + queue;
    }
    // Only a lease has a TTL, so a holder who takes one of these names is still shown as a holder.
    String block = status.has("ttlMs") ? "" : status.text("holder", "");
    if (block.equals(Protocol.PURGE_HOLDER)) {
      return name + " is being purged" + queue;
    } else if (block.equals(Protocol.COOL_DOWN_HOLDER)) {
      return name
          + " is cooling down, "
          + Output.duration(status.required("remainingMs"))
          + " left"
          + queue;
    }
    String time =
        state.equals("GRACE")
            ? "in grace"
            : Output.duration(status.required("remainingMs"))
                + (state.equals("AT_RISK") ? " left, at risk" : " left");
    String extent = AcquireTarget.extent(status);
    return name
        + " is held"
        + (extent.isEmpty() ? "" : " (" + extent + ")")
        + " by "
        + status.text("holder", "")
        + " with token "
        + status.required("token")
        + ", "
        + time
        + queue;
  }
}
