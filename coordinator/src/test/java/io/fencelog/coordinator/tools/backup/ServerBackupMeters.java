package io.fencelog.coordinator.tools.backup;

import io.fencelog.schemas.Namespace;
import io.micrometer.core.instrument.binder.MeterBinder;

/** Gives other packages' tests the meters of a server's backup, without Kafka. */
public final class ServerBackupMeters {
  /** It is kept here because a registry holds only a weak reference to what it measures. */
  public static final MeterBinder IDLE = new ServerBackupStatus(Namespace.DEFAULT);

  private ServerBackupMeters() {}
}
