package io.fencelog.coordinator.cli.server;

import io.fencelog.coordinator.cli.Main;
import io.fencelog.coordinator.cli.OptionVariables;
import io.fencelog.coordinator.server.webhook.Endpoint;
import java.util.Locale;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;
import picocli.CommandLine.Help.Visibility;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Spec;

/** How {@code dev} and {@code serve} tell an operator what is going on. */
final class MonitoringOptions {
  private static final String WEBHOOK = "FENCELOG_WEBHOOK";
  private static final String LOG_FORMAT = "FENCELOG_LOG_FORMAT";

  @SuppressWarnings("NullAway.Init") // Picocli sets it.
  @Spec(Spec.Target.MIXEE)
  CommandSpec spec;

  // The webhook's URL, which may hold a secret. This class parses it and falls back to the
  // environment itself, because picocli would show a default in the help, and quote a value that it
  // refuses.
  @Option(
      names = "--webhook",
      paramLabel = "URL",
      showDefaultValue = Visibility.NEVER,
      description =
          "Post the warnings about leases here. If the URL holds a secret, set "
              + WEBHOOK
              + " instead.")
  @Nullable String webhook;

  @Option(
      names = "--log-format",
      paramLabel = "FORMAT",
      showDefaultValue = Visibility.NEVER,
      description = "text or json. Default: " + LOG_FORMAT + ", or text.")
  @Nullable String logFormat;

  /** Sets up the log, before anything writes to it. */
  void startLog() {
    String format = (logFormat != null ? logFormat : variable(LOG_FORMAT)).strip();
    switch (format.toLowerCase(Locale.ROOT)) {
      case "", "text" -> {}
      case "json" -> ServerLog.useJson();
      default ->
          throw usage(
              "%s is text or json, not '%s'"
                  .formatted(logFormat != null ? "--log-format" : LOG_FORMAT, format));
    }
    ServerLog.reportRole();
    if (format.equalsIgnoreCase("json")) {
      // Send fatal errors through the JSON log too, since the reason for stopping is the line that
      // an operator needs most.
      spec.root()
          .commandLine()
          .setErr(ServerLog.linesTo(LoggerFactory.getLogger(Main.class)::error));
    }
    OptionVariables.of(spec).check(spec).forEach(LoggerFactory.getLogger(Main.class)::warn);
  }

  @Nullable Endpoint webhook() {
    String url = webhook != null ? webhook : variable(WEBHOOK);
    try {
      return webhook == null && url.isBlank() ? null : Endpoint.parse(url);
    } catch (IllegalArgumentException e) {
      throw usage((webhook != null ? "--webhook" : WEBHOOK) + " " + e.getMessage());
    }
  }

  private static String variable(String name) {
    return System.getenv().getOrDefault(name, "");
  }

  private ParameterException usage(String message) {
    return new ParameterException(spec.commandLine(), message);
  }
}
