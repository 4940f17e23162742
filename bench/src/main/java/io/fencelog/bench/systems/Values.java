package io.fencelog.bench.systems;

import java.util.concurrent.ThreadLocalRandom;

/** What is written. It is random, so that no system gains by compression or by an unchanged row. */
public final class Values {
  public static final int BYTES = 100;

  private Values() {}

  public static byte[] next() {
    byte[] value = new byte[BYTES];
    ThreadLocalRandom.current().nextBytes(value);
    return value;
  }
}
