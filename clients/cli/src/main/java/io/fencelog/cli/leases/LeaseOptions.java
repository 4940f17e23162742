package io.fencelog.cli.leases;

import io.fencelog.cli.Exit;
import io.fencelog.cli.Failure;
import io.fencelog.cli.Json;
import io.fencelog.cli.Remote;
import io.fencelog.cli.input.TokenConverter;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/**
 * Which lease a verb acts under: by its token, by a lease file, or the one that {@code run} holds.
 */
public final class LeaseOptions {
  @Option(
      names = "--token",
      paramLabel = "N",
      converter = TokenConverter.class,
      description = "The token that acquire printed.")
  @Nullable Long token;

  @Option(
      names = "--lease-file",
      paramLabel = "FILE",
      description = "Take the resource and token from the file that acquire wrote.")
  @Nullable Path file;

  @Mixin public PathOption path = new PathOption();

  public boolean given() {
    return token != null || file != null;
  }

  /** The lease file, if one was named. */
  public @Nullable LeaseFile saved() {
    if (token != null && file != null) {
      throw Failure.usage("give --token or --lease-file, not both");
    }
    return file == null ? null : LeaseFile.require(file);
  }

  /**
   * The resource and token for a request about one resource, which may be a member of a set or
   * beneath a subtree.
   */
  public Json identify(Remote remote, @Nullable String word) throws InterruptedException {
    LeaseFile saved = saved();
    String resource = path.resource(word);
    if (saved != null) {
      return request(List.of(saved.member(resource)), token(remote, saved));
    }
    String name = required(resource);
    return request(
        List.of(name), token != null ? token : InheritedLease.token(InheritedLease.covers(name)));
  }

  /** The resources and token for a request about a whole lease. */
  public Json identifyAll(Remote remote, List<String> named) throws InterruptedException {
    LeaseFile saved = saved();
    if (saved != null) {
      requireWhole(saved, named);
      return request(saved.resources(), token(remote, saved));
    }
    required(named.isEmpty() ? null : named.get(0));
    return request(
        named,
        token != null
            ? token
            : InheritedLease.token(InheritedLease.resources().containsAll(named)));
  }

  /**
   * Fails if the user named resources other than exactly the file's set. Naming a part of the set
   * must not silently renew or release the rest.
   */
  static void requireWhole(LeaseFile saved, List<String> named) {
    if (!named.isEmpty() && !Set.copyOf(named).equals(Set.copyOf(saved.resources()))) {
      throw saved.isNotFor(
          named.size() == 1
              ? AcquireTarget.one(named.get(0))
              : new AcquireTarget(AcquireTarget.Kind.ALL, named));
    }
  }

  static Json request(List<String> resources, long token) {
    return (resources.size() == 1
            ? new Json().with("resource", resources.get(0))
            : new Json().with("resources", resources))
        .with("token", token);
  }

  public static String required(@Nullable String resource) {
    if (resource == null) {
      throw Failure.usage("name the RESOURCE, or give --lease-file");
    }
    return resource;
  }

  /**
   * The saved token. If the acquire died before it saved the grant, the ticket is used to find it.
   */
  private static long token(Remote remote, LeaseFile saved) throws InterruptedException {
    if (saved.token() != null) {
      return saved.token();
    }
    // For the other kinds, the grant can be found only by repeating the acquire, which could make a
    // new grant.
    if (saved.target().kind() != AcquireTarget.Kind.ONE) {
      throw saved.unfinished();
    }
    Json byTicket = saved.target().byTicket(saved.ticket());
    Json answer = remote.post("renew", byTicket, null);
    if (answer.number("token") == null) {
      throw new Failure(Exit.HELD, saved.path() + " is still waiting for " + saved.target());
    }
    saved.granted(answer);
    return answer.required("token");
  }
}
