package io.fencelog.cli.leases;

import io.fencelog.cli.Failure;
import io.fencelog.cli.Json;
import io.fencelog.cli.input.DurationConverter;
import io.fencelog.cli.paths.NameTree;
import io.fencelog.cli.paths.RepositoryPaths;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** How {@code acquire} and {@code run} ask for a lease. */
public final class AcquireOptions {
  @Option(names = "--any-of", description = "Take the first of the resources that is free.")
  boolean any;

  @Option(
      names = "--unless-key",
      paramLabel = "KEY",
      description =
          "Pass over a resource that has this entry, such as a finished task's result. Exits 15 if all have it.")
  @Nullable String unlessKey;

  @Option(names = "--all-of", description = "Take all of the resources under one token, or none.")
  boolean all;

  @Option(
      names = "--handed-to",
      paramLabel = "HOLDER",
      description = "Take up a lease that was transferred to this holder. Exits 14 if none was.")
  @Nullable String handedTo;

  @Option(
      names = "--queue",
      paramLabel = "QUEUE",
      description =
          "Take the queue's next task. Without --wait, exits 10 if none is ready yet, and 15 if none is left.")
  public @Nullable String queue;

  @Option(
      names = "--shared",
      description = "Take it for reading: other shared leases may overlap it, and it cannot write.")
  boolean shared;

  @Option(
      names = "--subtree",
      description = "Also cover every name that begins with the RESOURCE and a slash.")
  boolean subtree;

  @Option(
      names = "--path",
      description =
          "Each RESOURCE is a file of a git repository, or a directory with all that is in it. Several are one set.")
  boolean path;

  @Mixin public TermsOptions terms = new TermsOptions();

  @Option(
      names = "--wait",
      paramLabel = "DURATION",
      converter = DurationConverter.class,
      description = "How long to wait if it is held. Default: not at all.")
  public Duration wait = Duration.ZERO;

  @Option(
      names = "--holder",
      paramLabel = "NAME",
      description =
          "A label that others see. Default: FENCELOG_HOLDER, or user@host. With --path, the label names the worktree too.")
  @Nullable String holder;

  boolean asksNothing(List<String> names) {
    return names.isEmpty()
        && !any
        && !all
        && !shared
        && !subtree
        && !path
        && unlessKey == null
        && handedTo == null
        && queue == null;
  }

  /** What these options ask for, with the resources that were named beside them. */
  public AcquireTarget target(List<String> names) {
    if ((queue != null || handedTo != null) && (shared || subtree || path)) {
      throw Failure.usage("--queue and --handed-to take none of --shared, --subtree and --path");
    }
    if (queue != null) {
      if (!names.isEmpty() || any || all || unlessKey != null || handedTo != null) {
        throw Failure.usage(
            "--queue picks the task, so it takes no RESOURCE or other way to choose");
      }
      return new AcquireTarget(AcquireTarget.Kind.TASK, List.of(queue));
    }
    if (handedTo != null) {
      if (!names.isEmpty() || any || all || unlessKey != null || holder != null || terms.given()) {
        throw Failure.usage(
            "--handed-to takes no RESOURCE, holder or terms, since the transfer has set them");
      }
      return new AcquireTarget(AcquireTarget.Kind.HANDED, List.of(handedTo));
    }
    if (all && (any || unlessKey != null)) {
      throw Failure.usage("--all-of goes with neither --any-of nor --unless-key");
    }
    if (names.isEmpty()) {
      throw Failure.usage(
          any || all ? "the list of resources is empty" : "name the RESOURCE to acquire");
    }
    if (names.size() > 1 && !any && !all && (!path || unlessKey != null)) {
      throw Failure.usage(
          "for several resources (" + AcquireTarget.quote(names) + "), give --any-of or --all-of");
    }
    Json conditions =
        new Json()
            .with("unlessKey", unlessKey)
            .with("shared", shared ? true : null)
            .with("subtree", (subtree || path) ? true : null);
    boolean picks = any || unlessKey != null;
    List<String> resources = names;
    if (path) {
      RepositoryPaths paths = RepositoryPaths.of(RepositoryPaths.here(), names);
      resources =
          picks
              ? paths.resources().stream().distinct().toList()
              : NameTree.outermost(paths.resources());
      conditions.with(
          "holder", paths.agentAt(RepositoryPaths.here(), HolderLabel.chosen(holder)).label());
    }
    AcquireTarget.Kind kind =
        picks
            ? AcquireTarget.Kind.ANY
            : (all || resources.size() > 1) ? AcquireTarget.Kind.ALL : AcquireTarget.Kind.ONE;
    return new AcquireTarget(kind, resources, conditions.fields());
  }

  /** The holder that the acquire names. */
  public String holder(AcquireTarget target) {
    return handedTo != null
        ? handedTo
        : new Json(target.conditions()).text("holder", HolderLabel.ofUser(holder));
  }
}
