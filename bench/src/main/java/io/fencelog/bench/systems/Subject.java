package io.fencelog.bench.systems;

import io.fencelog.bench.load.Operation;
import io.fencelog.bench.process.Server;

/** A running system, ready to be measured. */
public interface Subject extends AutoCloseable {
  /** The process whose work is being measured. */
  Server server();

  /** Of the server and the client. */
  String versions();

  Operation open(Workload workload, int level);

  /** Checks what the answers alone cannot show. */
  void verify();

  @Override
  void close();
}
