package io.fencelog.cli.leases;

import io.fencelog.cli.Json;
import io.fencelog.cli.input.DurationConverter;
import java.time.Duration;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options that shape a new lease. */
public final class TermsOptions {
  @Option(
      names = "--ttl",
      paramLabel = "DURATION",
      converter = DurationConverter.class,
      description =
          "How long it lasts without a renewal, such as 500ms or 1m30s. Default: the namespace's, at first 30s.")
  @Nullable Duration ttl;

  @Option(
      names = "--grace",
      paramLabel = "DURATION",
      converter = DurationConverter.class,
      description =
          "How long after the TTL nobody else is granted it. Default: the namespace's, at first 3s.")
  public @Nullable Duration grace;

  @Option(
      names = "--max-hold",
      paramLabel = "DURATION",
      converter = DurationConverter.class,
      description = "The longest that renewals can make it last.")
  public @Nullable Duration maxHold;

  boolean given() {
    return ttl != null || grace != null || maxHold != null;
  }

  Json addTo(Json body) {
    return body.with("ttlMs", ttl).with("graceMs", grace).with("maxHoldMs", maxHold);
  }
}
