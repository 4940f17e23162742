package io.fencelog.coordinator.replay;

/** Hears how far a long task has got. It is told very often, so it must be quick. */
public interface Meter {
  Meter NONE = (task, done, total) -> {};

  void show(String task, long done, long total);
}
