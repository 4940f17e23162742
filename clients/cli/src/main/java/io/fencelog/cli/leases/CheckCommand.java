package io.fencelog.cli.leases;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toList;

import io.fencelog.cli.Exit;
import io.fencelog.cli.Failure;
import io.fencelog.cli.JsonCommand;
import io.fencelog.cli.Remote;
import io.fencelog.cli.output.Output;
import io.fencelog.cli.paths.Agent;
import io.fencelog.cli.paths.CommitHook;
import io.fencelog.cli.paths.RepositoryPaths;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    description = {
      "Check that no other agent holds any of these files of a git repository.",
      "Exits 10 and names the holder if one does, even by a shared lease. The leases that were taken in this worktree are your own. It reserves nothing, and gives the server 5s to answer."
    },
    footer = {
      "  fencelog check src/app.py docs/",
      "  fencelog check --staged",
      "  fencelog check --install-hook"
    })
public final class CheckCommand extends JsonCommand {
  /** Shorter than other verbs', because a commit or an edit is waiting. */
  private static final Duration DEFAULT_TIMEOUT = Duration.ofSeconds(5);

  private static final int MAX_LINES_PER_HOLDER = 5;

  @Parameters(paramLabel = "PATH", description = "A file, or a directory with all that is in it.")
  List<String> typed = new ArrayList<>();

  @Option(names = "--staged", description = "Check what the next commit would change.")
  boolean staged;

  @Option(
      names = "--install-hook",
      description = "Run `check --staged` before each commit. An existing hook goes on working.")
  boolean install;

  @Option(
      names = "--holder",
      paramLabel = "NAME",
      description = "Your name, if several agents share the worktree. Default: FENCELOG_HOLDER.")
  @Nullable String holder;

  @Override
  protected int run(Remote remote) throws InterruptedException {
    if (Stream.of(!typed.isEmpty(), staged, install).filter(given -> given).count() != 1) {
      throw Failure.usage("give one of PATH..., --staged and --install-hook");
    }
    Path here = RepositoryPaths.here();
    if (install) {
      return install(remote, here);
    }
    RepositoryPaths paths = staged ? RepositoryPaths.staged(here) : RepositoryPaths.of(here, typed);
    if (!paths.mayBeHeld()) {
      return Exit.DONE;
    }
    String name = HolderLabel.chosen(holder);
    Agent agent = paths.agentAt(here, name);
    Remote brief = timeout == null ? new Remote(remote.api(), DEFAULT_TIMEOUT) : remote;
    List<PathOverlap> conflicts =
        PathOverlap.find(brief, paths.names()).stream()
            .filter(overlap -> !agent.owns(overlap.holder()) && !overlap.isInherited())
            .toList();
    show(conflicts);
    if (conflicts.stream().map(PathOverlap::holder).anyMatch(paths.agent(name)::owns)) {
      Output.note(
          "the paths are in another worktree than the current directory. Work in your own; if that is %s, change to it first"
              .formatted(paths.root()));
    }
    return conflicts.isEmpty() ? Exit.DONE : Exit.HELD;
  }

  private void show(List<PathOverlap> conflicts) {
    conflicts.stream()
        .collect(groupingBy(PathOverlap::holder, TreeMap::new, toList()))
        .forEach(
            (other, held) -> {
              held.stream()
                  .limit(MAX_LINES_PER_HOLDER)
                  .map(PathOverlap::describe)
                  .forEach(Output::note);
              if (held.size() > MAX_LINES_PER_HOLDER) {
                Output.note(
                    "and %s more that '%s' holds; `fencelog check` lists them with --json"
                        .formatted(held.size() - MAX_LINES_PER_HOLDER, other));
              }
            });
    if (json) {
      conflicts.forEach(conflict -> Output.line(conflict.toJson()));
    }
  }

  private int install(Remote remote, Path here) {
    if (holder != null || timeout != null || json) {
      throw Failure.usage(
          "--install-hook takes only --url, since every agent of the repository uses the hook");
    }
    String launcher = System.getProperty("fencelog.launcher");
    if (launcher == null) {
      throw Failure.usage("--install-hook must be run through bin/fencelog, which the hook calls");
    }
    Map<String, String> defaults = new TreeMap<>(Map.of("FENCELOG_URL", remote.urls()));
    String caFile = System.getenv().getOrDefault("FENCELOG_CA_FILE", "");
    if (!caFile.isEmpty()) {
      defaults.put("FENCELOG_CA_FILE", here.resolve(caFile).toString());
    }
    CommitHook.install(here, here.resolve(launcher), defaults).forEach(Output::note);
    Output.note("commits are checked with " + remote.urls() + ", unless FENCELOG_URL is set");
    if (!System.getenv().getOrDefault("FENCELOG_KEY", "").isEmpty()) {
      Output.note("the key was not saved, so whoever commits needs FENCELOG_KEY");
    }
    return Exit.DONE;
  }
}
