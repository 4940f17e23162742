package io.fencelog.coordinator.cli.server;

import ch.qos.logback.classic.spi.ILoggingEvent;
import ch.qos.logback.classic.spi.IThrowableProxy;
import ch.qos.logback.classic.spi.ThrowableProxyUtil;
import ch.qos.logback.core.LayoutBase;
import io.fencelog.coordinator.server.http.Json;
import io.fencelog.coordinator.threads.LogLabel;

/** A log message as one line of JSON, with a stack trace inside it. */
final class JsonLogLayout extends LayoutBase<ILoggingEvent> {
  @Override
  public String doLayout(ILoggingEvent event) {
    IThrowableProxy thrown = event.getThrowableProxy();
    return new Json()
            .put("time", event.getInstant().toString())
            .put("level", event.getLevel().toString())
            .put("logger", event.getLoggerName())
            .put("thread", event.getThreadName())
            .put("namespace", LogLabel.current())
            .put("message", event.getFormattedMessage())
            .put("exception", thrown == null ? null : ThrowableProxyUtil.asString(thrown))
        + "\n";
  }
}
