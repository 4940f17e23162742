package io.fencelog.cli;

import io.fencelog.avro.Command;
import io.fencelog.avro.Outcome;
import io.fencelog.client.internal.Threads;

/**
 * Loads the Avro classes that the lease keeper needs. They parse their schemas as they load, which
 * takes about as long as reading the command line does, so the two are done side by side.
 */
public final class AvroPreloader {
  private AvroPreloader() {}

  static void start() {
    Threads.named("fencelog-preload").newThread(AvroPreloader::await).start();
  }

  /** Returns once they are loaded. Two threads that initialize the same classes could deadlock. */
  public static synchronized void await() {
    // Avro and the lease keeper would otherwise start a logging back end, and log nothing.
    System.setProperty("slf4j.provider", "org.slf4j.helpers.NOP_FallbackServiceProvider");
    System.setProperty("slf4j.internal.verbosity", "WARN");
    var unusedCommand = Command.getClassSchema();
    var unusedOutcome = Outcome.getClassSchema();
  }
}
