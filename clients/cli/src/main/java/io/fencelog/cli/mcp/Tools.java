package io.fencelog.cli.mcp;

import static io.fencelog.client.internal.Refusals.quote;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.fencelog.avro.Code;
import io.fencelog.avro.Command;
import io.fencelog.avro.CommandKind;
import io.fencelog.avro.Outcome;
import io.fencelog.avro.ResourceState;
import io.fencelog.client.LeaseLostException;
import io.fencelog.client.LeaseState;
import io.fencelog.client.internal.Answer;
import io.fencelog.client.internal.Call;
import io.fencelog.client.internal.Commands;
import io.fencelog.client.internal.Refusals;
import io.fencelog.client.internal.Transport;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.CharacterCodingException;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutionException;

/** The tools other than {@link Acquiring acquire}. Each returns its text, or throws a ToolError. */
final class Tools {
  private final Holdings holdings;
  private final Transport transport;
  private final Call call;

  Tools(Holdings holdings, Transport transport, Call call) {
    this.holdings = holdings;
    this.transport = transport;
    this.call = call;
  }

  String release(Arguments arguments) throws InterruptedException {
    Holding holding = holdings.of(arguments.resource());
    if (holding == null || holding.loss() != null) {
      throw new ToolError(
          "There is nothing to release: you do not hold " + quote(arguments.resource()) + ".");
    }
    String released = "Released " + ToolMessages.names(holding.resources()) + ".";
    try {
      holdings.release(holding.lease()).get();
      return released;
    } catch (ExecutionException e) {
      if (e.getCause() instanceof LeaseLostException loss) {
        throw new ToolError(ToolMessages.lost(Map.entry(holding, loss)));
      }
      return released + " Fencelog did not confirm it, so others may wait until it runs out.";
    }
  }

  String myLeases() {
    List<Holding> held = holdings.all().stream().filter(h -> h.loss() == null).toList();
    return held.isEmpty()
        ? "You hold no leases."
        : held.stream().map(Tools::describe).collect(joining("\n", "You hold:\n", ""));
  }

  private static String describe(Holding holding) {
    return "- "
        + holding.resources().stream().map(Refusals::quote).collect(joining(", "))
        + (holding.resources().size() > 1 ? " as one set" : "")
        + ", for at most another "
        + ToolMessages.time(holding.left())
        + (holding.lease().state() == LeaseState.AT_RISK
            ? " (AT RISK: it may end in " + ToolMessages.time(holding.lease().remaining()) + ")"
            : "");
  }

  String status(Arguments arguments) throws InterruptedException {
    String name = arguments.resource();
    Command inspect = Commands.of(CommandKind.INSPECT, name);
    Outcome status = accepted(inspect, ask(inspect, "Try again."), "The status is unknown");
    String queue = status.getWaiters() == 0 ? "" : " Agents waiting: " + status.getWaiters() + ".";
    if (status.getState() == ResourceState.FREE) {
      return quote(name) + " is free. To work on it, call acquire." + queue;
    }
    Holding own = holdings.of(name);
    boolean yours = own != null && own.loss() == null && own.token() == status.getToken();
    return quote(name)
        + " is held"
        + (yours ? " by you" : ToolMessages.holder(status))
        + "."
        + queue;
  }

  /**
   * Reads an entry. The value is returned in a separate content block, so that stored text cannot
   * be mistaken for a message from this server.
   */
  List<String> read(Arguments arguments) throws InterruptedException {
    Command read = Commands.of(CommandKind.READ, arguments.resource());
    read.setKey(arguments.key());
    Answer answer = ask(read, "Try again.");
    if (answer.refused(Code.NOT_FOUND)) {
      return List.of("There is no " + ToolMessages.entry(arguments) + ".");
    }
    Outcome found = accepted(read, answer, "Nothing was read");
    String about =
        "The " + ToolMessages.entry(arguments) + " is at version " + found.getVersion() + ". ";
    ByteBuffer value = found.getValue();
    if (!value.hasRemaining()) {
      return List.of(about + "Its value is empty.");
    }
    try {
      String text = UTF_8.newDecoder().decode(value.duplicate()).toString();
      return List.of(about + "Its value follows.", text);
    } catch (CharacterCodingException e) {
      String encoded = UTF_8.decode(Base64.getEncoder().encode(value)).toString();
      return List.of(about + "Its value is not text, and follows in Base64.", encoded);
    }
  }

  String write(Arguments arguments) throws InterruptedException {
    String name = arguments.resource();
    Holding holding = holdings.of(name);
    var notHeld =
        new ToolError(
            "Nothing was written: you do not hold "
                + quote(name)
                + ". Call acquire, read what is stored now, and only then write.");
    if (holding == null || holding.loss() != null) {
      throw notHeld;
    }
    Command write = Commands.byToken(CommandKind.WRITE, name, holding.token());
    write.setKey(arguments.key());
    write.setValue(encode(requireNonNull(arguments.text("value"))));
    Number version = arguments.number("expected_version");
    write.setExpectedVersion(version == null ? null : Long.valueOf(version.longValue()));
    Answer answer = ask(write, "The write may or may not have been stored: read the entry to see.");
    if (Holdings.showsLoss(holding, write, answer)) {
      throw notHeld;
    }
    long stored = accepted(write, answer, "Nothing was written").getVersion();
    return "Wrote the "
        + ToolMessages.entry(arguments)
        + ", which is now at version "
        + stored
        + ".";
  }

  private static ByteBuffer encode(String value) {
    try {
      return UTF_8.newEncoder().encode(CharBuffer.wrap(value));
    } catch (CharacterCodingException e) {
      throw new ToolError("Nothing was written: the value has half of a surrogate pair in it.");
    }
  }

  private Answer ask(Command command, String advice) throws InterruptedException {
    try {
      return transport.send(command, call).get();
    } catch (ExecutionException e) {
      throw ToolError.unanswered(e, advice);
    }
  }

  private static Outcome accepted(Command command, Answer answer, String otherwise) {
    if (answer.refused()) {
      throw new ToolError(otherwise + ": " + Refusals.explain(command, answer.outcome()) + ".");
    }
    return answer.outcome();
  }
}
