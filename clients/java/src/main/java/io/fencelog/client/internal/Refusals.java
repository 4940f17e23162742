package io.fencelog.client.internal;

import static java.util.Objects.requireNonNullElse;

import io.fencelog.avro.Cause;
import io.fencelog.avro.Code;
import io.fencelog.avro.Command;
import io.fencelog.avro.CommandKind;
import io.fencelog.avro.EntryChange;
import io.fencelog.avro.Outcome;
import io.fencelog.client.BusyException;
import io.fencelog.client.FencelogException;
import io.fencelog.client.FinishedException;
import io.fencelog.client.LeaseLostException;
import io.fencelog.client.LeaseLostException.Reason;
import io.fencelog.client.RefusedException;
import io.fencelog.client.VersionConflictException;
import io.fencelog.schemas.RuleVersion;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Puts refusals into words and exceptions. The log carries only codes and facts, so that wording
 * can improve without changing a replay; the Java client, HTTP and the CLI all take it from here.
 */
public final class Refusals {
  /** Part of the error for a topic that was trimmed past a reader, over either transport. */
  public static final String GAP = "no longer reaches back to position";

  private Refusals() {}

  /** One line that says why a command was refused and, where it helps, what to do next. */
  public static String explain(Command command, Outcome refusal) {
    if (refusal.getMessage() != null) {
      return refusal.getMessage();
    }
    if (refusal.getChange() != null) {
      return explainChange(command, refusal);
    }
    if (command.getQueue() != null && refusal.getResource() == null) {
      String queue = "the queue " + quote(command.getQueue());
      switch (code(refusal)) {
        case HELD -> {
          return "no task of " + queue + " is ready";
        }
        case FINISHED -> {
          return "nothing is left to do: "
              + queue
              + " has no task that is ready, delayed or running";
        }
        case QUEUE_FULL -> {
          return "too many workers wait for " + queue + "; try again later";
        }
        default -> {}
      }
    }
    String resource =
        refusal.getResource() == null ? subject(command) : quote(refusal.getResource());
    long token = token(command);
    String lease = "the lease on " + resource + (token == 0 ? "" : " with token " + token);
    return switch (code(refusal)) {
      case HELD ->
          (Commands.resources(command).size() > 1 && command.getKind() == CommandKind.ACQUIRE_ANY
                  ? "none of the resources is free; "
                  : "")
              + resource
              + new Obstacle(refusal).describe(resource(command, refusal));
      case FINISHED ->
          "nothing is left to do: there is an entry "
              + quote(command.getUnlessKey())
              + (Commands.resources(command).size() > 1 ? " under each of " : " under ")
              + resource;
      case QUEUE_FULL -> "the queue for " + resource + " is full; try again later";
      case STALE_TOKEN ->
          (token == 0 ? "the token" : "token " + token)
              + " is stale: "
              + resource
              + " has been granted again since";
      case UNKNOWN_TOKEN ->
          "token "
              + token
              + " was never granted for "
              + resource
              + " in this namespace, or the resource was purged since";
      case UNKNOWN_TICKET -> "the ticket neither holds nor awaits " + resource + "; acquire again";
      case LEASE_ENDED -> lease + " " + ending(refusal.getCause());
      case FORBIDDEN -> lease + " belongs to another principal or holder";
      case VERSION_CONFLICT ->
          entry(command)
              + (version(refusal) == 0 ? " is absent" : " is at version " + version(refusal))
              + ", but version "
              + command.getExpectedVersion()
              + " was expected; read it again";
      case NOT_FOUND ->
          switch (command.getKind()) {
            case READ, DELETE -> entry(command) + " does not exist";
            case ACQUIRE_HANDED -> "no lease awaits " + quote(command.getHolder());
            case RETRY -> "there is no task " + resource;
            default -> resource + " has no live lease";
          };
      case REQUEST_ID_REUSED ->
          "the idempotency key was used for another command in the last 15 minutes; use a new one";
      case TRY_AGAIN -> "the command could not be decided in this step; send it as a new request";
      case UNKNOWN -> "refused for a reason that this client does not know; upgrade the client";
      case INVALID, TOO_LARGE, MALFORMED, UNKNOWN_SCHEMA, SCHEMA_REFUSED ->
          "refused as " + refusal.getCode();
    };
  }

  /** Explains a commit's refusal as that of the change at fault. */
  private static String explainChange(Command commit, Outcome refusal) {
    EntryChange change = commit.getChanges().get(refusal.getChange());
    Command alone = Commands.of(CommandKind.DELETE, refusal.getResource());
    alone.setKey(change.getKey());
    alone.setExpectedVersion(change.getExpectedVersion());
    Outcome own = Answer.refusal(code(refusal), null).outcome();
    own.setVersion(refusal.getVersion());
    return "nothing was committed because of changes[%s]: %s"
        .formatted(refusal.getChange(), explain(alone, own));
  }

  /** Why a command cannot be sent to a log that is below this rule version. */
  public static String needs(RuleVersion version) {
    return "this needs rule version %1$s: run `fencelog configure --rule-version %1$s`"
        .formatted(version.number());
  }

  /** The exception that a user of the Java client gets for a refusal. */
  public static FencelogException exception(Command command, Outcome refusal) {
    String message = explain(command, refusal);
    String resource = resource(command, refusal);
    Code code = code(refusal);
    return switch (code) {
      case HELD, QUEUE_FULL -> new BusyException(message, resource, new Obstacle(refusal));
      case FINISHED -> new FinishedException(message);
      case VERSION_CONFLICT -> new VersionConflictException(message, version(refusal));
      case STALE_TOKEN ->
          new LeaseLostException(message, resource, token(command), Reason.STALE_TOKEN);
      case UNKNOWN_TOKEN ->
          new LeaseLostException(message, resource, token(command), Reason.UNKNOWN_TOKEN);
      case LEASE_ENDED ->
          new LeaseLostException(message, resource, token(command), reason(refusal.getCause()));
      default -> new RefusedException(message, code);
    };
  }

  /** The loss that an ENDED notice reports. */
  public static LeaseLostException ended(Outcome notice) {
    String why = notice.getReason() == null ? "" : ": " + notice.getReason();
    return lost(
        notice.getResource(),
        notice.getToken(),
        reason(notice.getCause()),
        ending(notice.getCause()) + why);
  }

  /**
   * Makes the exception for a lost lease, with the message "the lease on R with token T" followed
   * by {@code what}.
   */
  public static LeaseLostException lost(String resource, long token, Reason reason, String what) {
    String message = "the lease on " + quote(resource) + " with token " + token + " " + what;
    return new LeaseLostException(message, resource, token, reason);
  }

  /** How a lease ended, as a phrase that completes a sentence starting with "the lease". */
  public static String ending(@Nullable Cause cause) {
    return switch (requireNonNullElse(cause, Cause.UNKNOWN)) {
      case RELEASED -> "was released";
      case EXPIRED -> "expired";
      case MAX_HOLD -> "reached its maximum hold";
      case UNCONFIRMED -> "was granted from the queue but not taken up in time";
      case REVOKED -> "was revoked";
      case TRANSFERRED -> "was transferred";
      case RESTORED -> "ended when the namespace was restored";
      case UNKNOWN -> "has ended";
    };
  }

  /** What a command is about, in a few words. */
  public static String subject(Command command) {
    List<String> names = Commands.resources(command);
    if (command.getQueue() != null) {
      return "a task of " + quote(command.getQueue());
    }
    if (command.getPrefix() != null) {
      return "the resources under " + quote(command.getPrefix());
    }
    if (names.isEmpty()) {
      return "the hand-over"
          + (command.getHolder() == null ? "" : " to " + quote(command.getHolder()));
    }
    return quote(names.get(0)) + (names.size() > 1 ? " and " + (names.size() - 1) + " more" : "");
  }

  /** A name in quotes, safe to print even if it was refused for its control characters. */
  public static String quote(@Nullable String name) {
    return "'" + requireNonNullElse(name, "").replaceAll("\\p{Cc}", "?") + "'";
  }

  private static Reason reason(@Nullable Cause cause) {
    return switch (requireNonNullElse(cause, Cause.UNKNOWN)) {
      case RELEASED -> Reason.RELEASED;
      case EXPIRED, UNCONFIRMED -> Reason.EXPIRED;
      case MAX_HOLD -> Reason.MAX_HOLD;
      case REVOKED -> Reason.REVOKED;
      case TRANSFERRED -> Reason.TRANSFERRED;
      case RESTORED -> Reason.RESTORED;
      case UNKNOWN -> Reason.OTHER;
    };
  }

  /** The resource that the refusal names, or else the command's first. */
  private static String resource(Command command, Outcome refusal) {
    List<String> named = Commands.resources(command);
    return requireNonNullElse(refusal.getResource(), named.isEmpty() ? "" : named.get(0));
  }

  private static String entry(Command command) {
    String key = requireNonNullElse(command.getKey(), "");
    return "the entry "
        + (key.isEmpty() ? "" : quote(key) + " ")
        + "of "
        + quote(command.getResource());
  }

  private static Code code(Outcome refusal) {
    return requireNonNullElse(refusal.getCode(), Code.UNKNOWN);
  }

  private static long token(Command command) {
    return requireNonNullElse(command.getToken(), requireNonNullElse(command.getIfToken(), 0L));
  }

  private static long version(Outcome refusal) {
    return requireNonNullElse(refusal.getVersion(), 0L);
  }

  /** The error message for a grant that lacks a field which the client needs to keep the lease. */
  public static String incompleteGrant(String field) {
    return "the answer grants a lease but has no "
        + field
        + ", so it was given up; check that the address is a Fencelog coordinator's";
  }
}
