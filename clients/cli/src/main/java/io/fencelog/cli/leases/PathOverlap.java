package io.fencelog.cli.leases;

import io.fencelog.cli.Exit;
import io.fencelog.cli.Failure;
import io.fencelog.cli.Json;
import io.fencelog.cli.Remote;
import io.fencelog.cli.output.Output;
import io.fencelog.cli.paths.NameTree;
import io.fencelog.cli.paths.RepositoryPaths;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.NavigableSet;
import java.util.TreeSet;
import java.util.stream.Stream;

/**
 * A live lease that covers a path, or something inside it.
 *
 * @param name the path's resource name
 * @param lease the lease as the server lists it
 */
record PathOverlap(String name, Json lease) {
  /**
   * Finds the overlaps with any of the paths. It lists the leases of the one subtree that has them
   * all, so that the cost to the log does not depend on how many paths there are.
   */
  static List<PathOverlap> find(Remote remote, List<String> paths) throws InterruptedException {
    var names = new TreeSet<>(paths);
    List<PathOverlap> found = new ArrayList<>();
    remote.forEachPage(
        "leases",
        query(NameTree.commonRoot(names)),
        page -> {
          if (!page.has("leases")) {
            throw new Failure(Exit.FAILED, "the server's answer has no leases; is it Fencelog?");
          }
          for (Json lease : page.objects("leases")) {
            touchedBy(lease, names).forEach(name -> found.add(new PathOverlap(name, lease)));
          }
        });
    return found;
  }

  /** The query for the leases that cover a name or are beneath it. */
  static Json query(String name) {
    return new Json().with("resource", name).with("subtree", true);
  }

  private static Stream<String> touchedBy(Json lease, NavigableSet<String> names) {
    String resource = lease.requiredText("resource");
    Stream<String> around = NameTree.downTo(resource).filter(names::contains);
    // The digit 0 is the character after the slash.
    return lease.isTrue("subtree")
        ? Stream.concat(around, names.subSet(resource + "/", resource + "0").stream())
        : around;
  }

  String holder() {
    return lease.text("holder", "");
  }

  /** Whether it is the lease of the {@code run} that started this process. */
  boolean isInherited() {
    return InheritedLease.is(lease.requiredText("resource"), lease.required("token"));
  }

  String describe() {
    String resource = lease.requiredText("resource");
    String held = RepositoryPaths.path(resource);
    String subject =
        resource.equals(name)
            ? "is"
            : NameTree.contains(name, resource)
                ? "contains '" + held + "', which is"
                : "is in "
                    + (held.equals(".") ? "a repository that" : "'" + held + "', which")
                    + " is";
    return "'%s' %s held%s by '%s', with %s left unless it is renewed"
        .formatted(
            RepositoryPaths.path(name),
            subject,
            lease.isTrue("shared") ? " for reading" : "",
            holder(),
            Output.duration(lease.required("remainingMs")));
  }

  Json toJson() {
    return new Json(new LinkedHashMap<>(lease.fields())).with("path", RepositoryPaths.path(name));
  }
}
