package io.fencelog.cli.leases;

import io.fencelog.cli.paths.NameTree;
import io.fencelog.cli.paths.RepositoryPaths;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** Lets a verb take paths where it takes resources. Without it, names are compared exactly. */
public final class PathOption {
  @Option(
      names = "--path",
      description = "Each RESOURCE is a file or directory of a git repository.")
  public boolean given;

  /** The resource that the user means by a word, if there is one. */
  public @Nullable String resource(@Nullable String word) {
    return word == null ? null : resources(List.of(word)).get(0);
  }

  /** The resources of the lease that an acquire of these words takes. */
  public List<String> resources(List<String> words) {
    return given && !words.isEmpty()
        ? NameTree.outermost(RepositoryPaths.of(RepositoryPaths.here(), words).resources())
        : words;
  }
}
