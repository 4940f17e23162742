package io.fencelog.bench.systems;

import io.fencelog.bench.load.Sample;
import io.fencelog.bench.process.Server;
import java.time.Duration;

/** A running system, ready to be measured. */
public interface Subject extends AutoCloseable {
  /** The processes whose work is being measured. */
  Server server();

  /** Of the server and the client. */
  String versions();

  Sample measure(Workload workload, int level, Duration leadIn, Duration window);

  /** Checks what the answers alone cannot show. */
  void verify();

  @Override
  void close();
}
