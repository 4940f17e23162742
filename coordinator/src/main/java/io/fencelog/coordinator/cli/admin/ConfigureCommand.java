package io.fencelog.coordinator.cli.admin;

import io.fencelog.avro.Limits;
import io.fencelog.avro.Quotas;
import io.fencelog.avro.Settings;
import io.fencelog.cli.input.DurationConverter;
import io.fencelog.coordinator.cli.cluster.ClusterOptions;
import io.fencelog.coordinator.tools.admin.Configure;
import java.time.Duration;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
    description = {
      "Show or change a namespace's limits and rule version.",
      "A change is a record in the log, and binds the commands after it. Live leases keep their terms."
    },
    sortOptions = false,
    footer = "%nExample:%n  fencelog configure --default-ttl 1m --max-waiters 500")
public final class ConfigureCommand implements Runnable {
  @Mixin ClusterOptions options = new ClusterOptions();

  @Option(names = "--max-value-bytes", paramLabel = "N", description = "The largest value.")
  @Nullable Integer maxValueBytes;

  @Option(
      names = "--max-commands",
      paramLabel = "N",
      description = "The most commands in a request.")
  @Nullable Integer maxCommands;

  @Option(
      names = "--max-waiters",
      paramLabel = "N",
      description = "The longest queue for a resource.")
  @Nullable Integer maxWaiters;

  @Option(
      names = "--max-leases",
      paramLabel = "N",
      description = "The most live leases and waiters in all. It needs rule version 2.")
  @Nullable Integer maxLeases;

  @Option(
      names = "--max-leases-per-principal",
      paramLabel = "N",
      description = "The same, for one principal.")
  @Nullable Integer maxLeasesPerPrincipal;

  @Option(
      names = "--min-ttl",
      paramLabel = "DURATION",
      converter = DurationConverter.class,
      description = "The shortest TTL.")
  @Nullable Duration minTtl;

  @Option(
      names = "--max-ttl",
      paramLabel = "DURATION",
      converter = DurationConverter.class,
      description = "The longest TTL, and the longest grace.")
  @Nullable Duration maxTtl;

  @Option(
      names = "--default-ttl",
      paramLabel = "DURATION",
      converter = DurationConverter.class,
      description = "The TTL of a lease that names none.")
  @Nullable Duration defaultTtl;

  @Option(
      names = "--default-grace",
      paramLabel = "DURATION",
      converter = DurationConverter.class,
      description = "The grace of a lease that names none.")
  @Nullable Duration defaultGrace;

  @Option(
      names = "--rule-version",
      paramLabel = "N",
      description = "Switch to later rules, once every coordinator has them. There is no way back.")
  @Nullable Integer ruleVersion;

  @Override
  public void run() {
    try (var configure = new Configure(options.cluster())) {
      Configure.InForce inForce = configure.current();
      Settings settings = inForce.settings();
      String before = settings.toString();
      Limits limits = settings.getLimits();
      Optional.ofNullable(maxValueBytes).ifPresent(limits::setMaxValueBytes);
      Optional.ofNullable(maxCommands).ifPresent(limits::setMaxCommands);
      Optional.ofNullable(maxWaiters).ifPresent(limits::setMaxWaiters);
      Optional.ofNullable(minTtl).map(Duration::toMillis).ifPresent(limits::setMinTtlMs);
      Optional.ofNullable(maxTtl).map(Duration::toMillis).ifPresent(limits::setMaxTtlMs);
      Optional.ofNullable(defaultTtl).map(Duration::toMillis).ifPresent(limits::setDefaultTtlMs);
      Optional.ofNullable(defaultGrace)
          .map(Duration::toMillis)
          .ifPresent(limits::setDefaultGraceMs);
      Quotas quotas = inForce.quotasWith(maxLeases, maxLeasesPerPrincipal);
      if (ruleVersion != null && ruleVersion != settings.getRuleVersion()) {
        inForce = configure.switchTo(ruleVersion, settings);
        inForce = quotas == null ? inForce : configure.change(null, quotas);
      } else if (quotas != null || !settings.toString().equals(before)) {
        inForce = configure.change(settings, quotas);
      }
      System.out.print(inForce.describe());
    }
  }
}
