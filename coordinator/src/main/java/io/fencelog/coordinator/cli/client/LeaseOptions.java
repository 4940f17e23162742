package io.fencelog.coordinator.cli.client;

import io.fencelog.coordinator.cli.Exit;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;
import picocli.CommandLine.TypeConversionException;

/**
 * Which lease a verb acts under: by its token, by a lease file, or the one that {@code run} holds.
 */
final class LeaseOptions {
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

  boolean given() {
    return token != null || file != null;
  }

  /** The lease file, if one was named. */
  @Nullable LeaseFile saved(@Nullable String resource) {
    if (token != null && file != null) {
      throw Failure.usage("give --token or --lease-file, not both");
    }
    return file == null ? null : LeaseFile.require(file, resource);
  }

  /** The start of a request: the resource and the token. */
  Json identify(Api api, @Nullable String resource) {
    LeaseFile saved = saved(resource);
    if (saved != null) {
      Long known = saved.token() != null ? saved.token() : recover(api, saved);
      return new Json().with("resource", saved.resource()).with("token", known);
    }
    String name = required(resource);
    return new Json().with("resource", name).with("token", token != null ? token : inherited(name));
  }

  static String required(@Nullable String resource) {
    if (resource == null) {
      throw Failure.usage("name the RESOURCE, or give --lease-file");
    }
    return resource;
  }

  /** Finds the grant that an acquire did not live to save. */
  private static Long recover(Api api, LeaseFile saved) {
    Json byTicket = new Json().with("resource", saved.resource()).with("ticket", saved.ticket());
    Long granted = api.post("renew", byTicket, Api.newId()).orThrow().number("token");
    if (granted == null) {
      throw new Failure(
          Exit.HELD, saved.path() + " is still waiting for '" + saved.resource() + "'");
    }
    saved.granted(granted);
    return granted;
  }

  /**
   * Resources granted in one step share a token, so it counts only for the one that it came with.
   */
  private static Long inherited(String resource) {
    String inherited = System.getenv("FENCELOG_TOKEN");
    if (inherited == null || !resource.equals(System.getenv("FENCELOG_RESOURCE"))) {
      throw Failure.usage("give the lease's --token, or its --lease-file");
    }
    try {
      return new TokenConverter().convert(inherited);
    } catch (TypeConversionException e) {
      throw Failure.usage("FENCELOG_TOKEN: " + e.getMessage());
    }
  }
}
