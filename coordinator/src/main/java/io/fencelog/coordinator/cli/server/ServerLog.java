package io.fencelog.coordinator.cli.server;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import ch.qos.logback.classic.LoggerContext;
import ch.qos.logback.classic.spi.ILoggingEvent;
import ch.qos.logback.core.OutputStreamAppender;
import ch.qos.logback.core.encoder.LayoutWrappingEncoder;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Adapts the logging set up by logback.xml, which suits short commands, for a server. */
final class ServerLog {
  private ServerLog() {}

  static void reportRole() {
    context().getLogger("io.fencelog.coordinator.streams.Role").setLevel(null);
    context().getLogger("io.fencelog.coordinator.streams.CommandProcessor").setLevel(null);
  }

  static void useJson() {
    var encoder = new LayoutWrappingEncoder<ILoggingEvent>();
    encoder.setLayout(new JsonLogLayout());
    encoder.setCharset(UTF_8);
    var stderr = context().getLogger(Logger.ROOT_LOGGER_NAME).getAppender("stderr");
    ((OutputStreamAppender<ILoggingEvent>) requireNonNull(stderr)).setEncoder(encoder);
  }

  /** A writer that makes a message of each line that is printed to it. */
  static PrintWriter linesTo(Consumer<String> log) {
    var lines =
        new StringWriter() {
          @Override
          public void flush() {
            String text = toString().strip();
            getBuffer().setLength(0);
            if (!text.isEmpty()) {
              log.accept(text);
            }
          }
        };
    return new PrintWriter(lines, true);
  }

  private static LoggerContext context() {
    return (LoggerContext) LoggerFactory.getILoggerFactory();
  }
}
