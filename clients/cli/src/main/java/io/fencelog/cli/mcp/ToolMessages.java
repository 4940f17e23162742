package io.fencelog.cli.mcp;

import static io.fencelog.client.internal.Refusals.quote;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import io.fencelog.avro.Outcome;
import io.fencelog.cli.paths.NameTree;
import io.fencelog.client.LeaseLostException;
import io.fencelog.client.internal.Refusals;
import io.fencelog.schemas.Protocol;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.time.Duration;
import java.util.Base64;
import java.util.List;
import java.util.Map;

/**
 * Phrases that several tools share. None contains a token, so that a model cannot copy one or
 * reason from it.
 */
final class ToolMessages {
  private static final int MAX_NAMES = 10;

  private ToolMessages() {}

  static String lost(Map.Entry<Holding, LeaseLostException> lost) {
    String why =
        switch (lost.getValue().reason()) {
          case MAX_HOLD -> "reached its maximum hold";
          case NOT_RENEWED, EXPIRED -> "ran out, because it could not be renewed in time";
          case REVOKED -> "was revoked";
          case TRANSFERRED, STALE_TOKEN -> "has passed to another holder";
          default -> "has ended";
        };
    return "LEASE LOST: your lease on "
        + names(lost.getKey().resources())
        + " "
        + why
        + ". Stop working on it: another agent may be changing it. If the work is still yours to"
        + " do, acquire it again and check its current state before you go on.";
  }

  static String names(List<String> names) {
    String shown = names.stream().limit(MAX_NAMES).map(Refusals::quote).collect(joining(", "));
    return names.size() > MAX_NAMES
        ? shown + " and " + (names.size() - MAX_NAMES) + " more"
        : shown;
  }

  /** A lease's flags, as a phrase to follow its names. */
  static String extent(boolean shared, boolean subtree) {
    return (subtree ? " with all that is beneath" : "") + (shared ? ", for reading only" : "");
  }

  /** The error of a tool that needs a lease which the agent does not have. */
  static ToolError notHeld(
      Arguments arguments, List<Holding> held, String tool, String participle) {
    return new ToolError(
        "Nothing was %s: you do not hold %s. Call acquire, read what is stored now, and only then %s."
                .formatted(participle, quote(arguments.resource()), tool)
            + pathHint(arguments, held));
  }

  /** Advice for a model that may have given a path where a name belongs. */
  static String pathHint(Arguments arguments, List<Holding> held) {
    return !arguments.isTrue("is_path") && held.stream().anyMatch(Holding::subtree)
        ? " If that is a path, call again with is_path set to true."
        : "";
  }

  /** Says which lease or earlier waiter keeps a name from being free. */
  static String inTheWay(String name, Outcome outcome, boolean yours) {
    String other = outcome.getBlockedBy();
    String subject =
        quote(name)
            + (other == null
                ? ""
                : (NameTree.contains(name, other) ? " contains " : " is inside ")
                    + quote(other)
                    + ", which");
    if (Boolean.TRUE.equals(outcome.getWaiting())) {
      return subject + " is awaited by " + quote(outcome.getHolder()) + ", who asked first";
    }
    return subject
        + " is held"
        + (Boolean.TRUE.equals(outcome.getShared()) ? " for reading" : "")
        + (yours ? " by you" : holder(outcome));
  }

  /** Describes the holder, as a phrase to follow "it is held". */
  private static String holder(Outcome outcome) {
    if (outcome.getTtlMs() == null && Protocol.PURGE_HOLDER.equals(outcome.getHolder())) {
      return " while it is being purged";
    } else if (outcome.getTtlMs() == null
        && Protocol.COOL_DOWN_HOLDER.equals(outcome.getHolder())) {
      return " by a cool-down for another " + time(Duration.ofMillis(outcome.getRemainingMs()));
    }
    String by = outcome.getHolder() == null ? "" : " by " + quote(outcome.getHolder());
    Long left = outcome.getRemainingMs();
    if (left == null) {
      return by;
    }
    return left <= 0
        ? by + ", whose lease has run out and will end shortly"
        : by + ", whose lease has " + time(Duration.ofMillis(left)) + " left and may be renewed";
  }

  static String released(Holding holding) {
    return "Released "
        + names(holding.resources())
        + "."
        + (holding.isTask()
            ? " The task is not finished: it goes back to its queue, or has failed if this was its last attempt."
            : "");
  }

  static String submitted(Outcome outcome) {
    return "Tasks added: "
        + outcome.getAdded().size()
        + "."
        + (outcome.getExisting().isEmpty()
            ? ""
            : " Left alone, since the queue has them already: "
                + names(outcome.getExisting())
                + ".");
  }

  /**
   * Ends a message with a value. That is a content block of its own, so that stored text cannot be
   * mistaken for a message from this server.
   */
  static List<String> withValue(String about, ByteBuffer value) {
    if (!value.hasRemaining()) {
      return List.of(about + "Its value is empty.");
    }
    try {
      String text = UTF_8.newDecoder().decode(value.duplicate()).toString();
      return List.of(about + "Its value follows.", text);
    } catch (CharacterCodingException e) {
      String encoded = UTF_8.decode(Base64.getEncoder().encode(value.duplicate())).toString();
      return List.of(about + "Its value is not text, and follows in Base64.", encoded);
    }
  }

  static String entry(Arguments arguments) {
    String key = arguments.key().isEmpty() ? "with the empty key" : quote(arguments.key());
    return "entry " + key + " under " + quote(arguments.resource());
  }

  static String time(Duration time) {
    long seconds = Math.max(1, time.toSeconds());
    return seconds < 120 ? seconds + " s" : seconds / 60 + " min";
  }
}
