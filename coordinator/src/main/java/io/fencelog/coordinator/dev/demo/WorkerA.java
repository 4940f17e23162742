package io.fencelog.coordinator.dev.demo;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.fencelog.client.Change;
import io.fencelog.client.Fencelog;
import io.fencelog.client.Lease;
import io.fencelog.client.LeaseLostException;
import java.io.IOException;

/** The worker that gets frozen. It is a process of its own, and reports a line for each step. */
public final class WorkerA {
  static final String PLAN = "A's plan";
  static final String LATE_PLAN = "A's outdated plan";

  private WorkerA() {}

  public static void main(String[] arguments) throws IOException, InterruptedException {
    try (var fencelog = Fencelog.connect(arguments[0]);
        Lease lease =
            fencelog.lease(Demo.RESOURCE).holder("A").ttl(Demo.TTL).grace(Demo.GRACE).acquire()) {
      System.out.println(lease.token());
      long version = lease.write(Demo.KEY, PLAN.getBytes(UTF_8));
      lease.ensureHeld();
      System.out.println(version);

      // The freeze falls here, between the check and the write, where no check can help.
      if (System.in.read() < 0) {
        return;
      }
      try {
        // Lease.write would check the deadline again and never send the stale write, so use apply.
        fencelog.apply(
            Demo.RESOURCE, lease.token(), Change.write(Demo.KEY, LATE_PLAN.getBytes(UTF_8)));
        System.out.println("ACCEPTED");
      } catch (LeaseLostException e) {
        System.out.println(e.reason());
      }
    }
  }
}
