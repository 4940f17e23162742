package io.fencelog.coordinator.cli.server;

import ch.qos.logback.classic.pattern.ClassicConverter;
import ch.qos.logback.classic.spi.ILoggingEvent;
import io.fencelog.coordinator.threads.LogLabel;

/** The {@code %namespace} of logback.xml. It is empty unless the process serves several. */
public final class NamespaceLogConverter extends ClassicConverter {
  @Override
  public String convert(ILoggingEvent event) {
    String namespace = LogLabel.current();
    return namespace == null ? "" : "[" + namespace + "] ";
  }
}
