package io.fencelog.coordinator.tools.replay;

/** Receives the progress of a long task. It is called very often, so it must be quick. */
public interface Meter {
  Meter NONE = (task, done, total) -> {};

  void show(String task, long done, long total);
}
