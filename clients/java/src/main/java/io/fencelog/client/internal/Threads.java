package io.fencelog.client.internal;

import java.util.concurrent.ThreadFactory;

/** The client's threads are daemons: a program that has finished must not go on renewing. */
public final class Threads {
  private Threads() {}

  public static ThreadFactory named(String name) {
    return task -> {
      var thread = new Thread(task, name);
      thread.setDaemon(true);
      return thread;
    };
  }
}
