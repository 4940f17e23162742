package io.fencelog.client;

import io.fencelog.client.LeaseRequest.Work;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A candidate's loop: wait, lead, lose, and stand again. */
final class Election {
  private static final Logger log = LoggerFactory.getLogger(Lease.class);

  private Election() {}

  static <E extends Exception> void stand(Session session, LeaseRequest candidacy, Work<E> work)
      throws E, InterruptedException {
    session.requireOpen();
    while (!session.isClosed()) {
      var led = new AtomicBoolean();
      try {
        candidacy.<E>run(
            lease -> {
              led.set(true);
              work.run(lease);
            });
        return;
      } catch (RuntimeException e) {
        if (session.isClosed()) {
          return;
        }
        if (led.get() ? !(e instanceof LeaseLostException) : !mayPass(e)) {
          throw e;
        }
        log.info("Standing again: {}", e.getMessage());
        if (!led.get()) {
          TimeUnit.SECONDS.sleep(1);
        }
      }
    }
  }

  /** An outage, a full queue, or a grant that ended before the work began. */
  private static boolean mayPass(RuntimeException e) {
    return e instanceof UnavailableException
        || e instanceof BusyException
        || e instanceof LeaseLostException;
  }
}
