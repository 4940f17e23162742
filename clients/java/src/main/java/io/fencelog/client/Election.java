package io.fencelog.client;

import io.fencelog.client.LeaseRequest.Work;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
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
      var led = new AtomicReference<Lease>();
      try {
        candidacy.<E>run(
            lease -> {
              led.set(lease);
              work.run(lease);
            });
        return;
      } catch (RuntimeException e) {
        if (session.isClosed()) {
          return;
        }
        Lease term = led.get();
        if (term == null ? !mayPass(e) : !isLossOf(term, e)) {
          throw e;
        }
        log.info("Standing again: {}", e.getMessage());
        if (term == null) {
          TimeUnit.SECONDS.sleep(1);
        }
      }
    }
  }

  /** The work may have lost some other lease, which is its own failure. */
  private static boolean isLossOf(Lease term, RuntimeException e) {
    return e instanceof LeaseLostException loss
        && loss.token() == term.token()
        && term.resources().contains(loss.resource());
  }

  /** An outage, a full queue, or a grant that ended before the work began. */
  private static boolean mayPass(RuntimeException e) {
    return e instanceof UnavailableException
        || e instanceof BusyException
        || e instanceof LeaseLostException;
  }
}
