package io.fencelog.cli.mcp;

import static io.fencelog.client.internal.Refusals.quote;
import static java.util.stream.Collectors.joining;

import io.fencelog.avro.Outcome;
import io.fencelog.client.LeaseLostException;
import io.fencelog.client.internal.Refusals;
import java.time.Duration;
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

  /** Describes the holder, as a phrase to follow "it is held". */
  static String holder(Outcome outcome) {
    String by = outcome.getHolder() == null ? "" : " by " + quote(outcome.getHolder());
    Long left = outcome.getRemainingMs();
    if (left == null) {
      return by;
    }
    return left <= 0
        ? by + ", whose lease has run out and will end shortly"
        : by + ", whose lease has " + time(Duration.ofMillis(left)) + " left and may be renewed";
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
