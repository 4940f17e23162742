package io.fencelog.bench.compare;

import static io.fencelog.bench.systems.SystemName.ETCD;
import static io.fencelog.bench.systems.SystemName.FENCELOG;
import static io.fencelog.bench.systems.SystemName.FENCELOG_HTTP;
import static io.fencelog.bench.systems.SystemName.REDIS;
import static io.fencelog.bench.systems.SystemName.ZOOKEEPER;

import io.fencelog.bench.process.Site;
import io.fencelog.bench.systems.Subject;
import io.fencelog.bench.systems.SystemName;
import io.fencelog.bench.systems.Systems;
import io.fencelog.bench.systems.Workload;
import java.util.List;
import java.util.Locale;
import java.util.Set;

/** Which clients a run uses, and how many replicas each system has. */
public enum Suite {
  JAVA("Java clients, and one node of each system."),
  PYTHON("Python clients, in a process for each operation in flight, and one node of each system."),
  REPLICATED("Java clients, and three replicas of each system on loopback.");

  private static final int PYTHON_PROCESSES = 16;

  private final String description;

  Suite(String description) {
    this.description = description;
  }

  public String description() {
    return description;
  }

  /** The levels at which a system does a workload, which are none if it does not. */
  public List<Integer> levels(SystemName system, Workload workload) {
    boolean does =
        switch (this) {
          case JAVA -> system.does(workload);
          case PYTHON ->
              Set.of(FENCELOG_HTTP, ZOOKEEPER, REDIS).contains(system)
                  && Set.of(Workload.CYCLE, Workload.HANDOFF).contains(workload);
          case REPLICATED ->
              Set.of(FENCELOG, FENCELOG_HTTP, ETCD, ZOOKEEPER).contains(system)
                  && Set.of(Workload.WRITE, Workload.HANDOFF, Workload.CLIENTS).contains(workload);
        };
    return !does ? List.of() : this == PYTHON ? List.of(PYTHON_PROCESSES) : workload.levels();
  }

  Systems systems(Site site) {
    return new Systems(site, this == REPLICATED ? 3 : 1);
  }

  Subject start(Systems systems, SystemName system) {
    return this == PYTHON ? systems.startForPython(system) : systems.start(system);
  }

  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT);
  }
}
