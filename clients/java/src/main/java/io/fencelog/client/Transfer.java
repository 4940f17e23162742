package io.fencelog.client;

import static java.util.Objects.requireNonNull;

import io.fencelog.avro.Command;
import io.fencelog.avro.CommandKind;
import io.fencelog.client.internal.Commands;
import java.time.Duration;
import java.util.function.Consumer;

/**
 * To whom a resource is {@linkplain Fencelog#transfer transferred}, and on what terms. Immutable.
 */
public final class Transfer {
  private final Command command;

  private Transfer(Command command) {
    this.command = command;
  }

  /** A transfer to this holder, with the namespace's default TTL and grace. */
  public static Transfer to(String holder) {
    var command = new Command();
    command.setKind(CommandKind.TRANSFER);
    command.setHolder(requireNonNull(holder, "holder"));
    return new Transfer(command);
  }

  /** Who may use the new lease. By default, the principal that transfers it. */
  public Transfer principal(String principal) {
    return with(c -> c.setPrincipal(requireNonNull(principal, "principal")));
  }

  /** As {@link LeaseRequest#ttl}. The new holder has this long to adopt the lease. */
  public Transfer ttl(Duration ttl) {
    return with(c -> c.setTtlMs(Commands.millis("ttl", ttl)));
  }

  /** As {@link LeaseRequest#grace}. */
  public Transfer grace(Duration grace) {
    return with(c -> c.setGraceMs(Commands.millis("grace", grace)));
  }

  /** As {@link LeaseRequest#maxHold}. */
  public Transfer maxHold(Duration maxHold) {
    return with(c -> c.setMaxHoldMs(Commands.millis("maxHold", maxHold)));
  }

  /**
   * Makes the transfer conditional on this being the live lease's token. Otherwise the transfer
   * throws {@link LeaseLostException}.
   */
  public Transfer ifToken(long token) {
    return with(c -> c.setIfToken(token));
  }

  /** The reason for the transfer, which is passed to the old holder and the events topic. */
  public Transfer reason(String reason) {
    return with(c -> c.setReason(requireNonNull(reason, "reason")));
  }

  Command command(String resource) {
    return with(c -> c.setResource(requireNonNull(resource, "resource"))).command;
  }

  private Transfer with(Consumer<Command> change) {
    Command copy = Commands.copy(command);
    change.accept(copy);
    return new Transfer(copy);
  }
}
