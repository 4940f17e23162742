package io.fencelog.bench.report;

import static io.fencelog.bench.systems.SystemName.ETCD;
import static io.fencelog.bench.systems.SystemName.FENCELOG;
import static io.fencelog.bench.systems.SystemName.FENCELOG_HTTP;
import static io.fencelog.bench.systems.SystemName.KAFKA_FLOOR;
import static io.fencelog.bench.systems.SystemName.POSTGRESQL;
import static io.fencelog.bench.systems.SystemName.REDIS;
import static io.fencelog.bench.systems.SystemName.ZOOKEEPER;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.ObjectMapper;
import io.fencelog.bench.compare.Cell;
import io.fencelog.bench.compare.ColdStart;
import io.fencelog.bench.compare.Plan;
import io.fencelog.bench.compare.Results;
import io.fencelog.bench.compare.Suite;
import io.fencelog.bench.load.Sample;
import io.fencelog.bench.systems.SystemName;
import io.fencelog.bench.systems.Workload;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.time.Duration;
import java.util.EnumSet;
import java.util.Set;
import java.util.stream.IntStream;
import javax.xml.parsers.DocumentBuilderFactory;
import org.junit.jupiter.api.Test;

class ReportTest {
  private final Results results =
      new Results(
          new Plan(
              Suite.JAVA,
              EnumSet.allOf(SystemName.class),
              Set.of(Workload.WRITE),
              3,
              Duration.ofSeconds(1),
              1),
          "a machine");

  private void measured(SystemName system, double p50Ms, double... rates) {
    for (int level : Workload.WRITE.levels()) {
      for (double rate : rates) {
        results.add(new Cell(system, Workload.WRITE, level), new Sample(rate, p50Ms, 9, 20, 1));
      }
    }
  }

  @Test
  void aCellHasTheMedianAndTheSpread() {
    measured(FENCELOG, 1.234, 11_000, 9_000, 10_040);

    assertThat(Table.of(results)).contains("| write, 64 in flight | 10,000 ±10%<br>1.23 / 9 |");
  }

  @Test
  void aRatioIsToTheBestPeerAndAMissIsSaid() {
    measured(FENCELOG, 2, 40_000);
    measured(ETCD, 1, 5_000);
    measured(ZOOKEEPER, 1, 10_000);
    measured(POSTGRESQL, 1, 8_000);
    measured(REDIS, 1, 40_000);
    measured(FENCELOG_HTTP, 2.5, 1);

    assertThat(Targets.of(results).stream().map(target -> target.figure() + " " + target.met()))
        .containsExactly("2.50× etcd false", "4.00× ZooKeeper false", "1.00× Redis true");
  }

  @Test
  void handoffIsJudgedByTheBetterTransportAndTheTailByItsOwnMedian() {
    results.add(new Cell(FENCELOG, Workload.HANDOFF, 16), new Sample(300, 1, 9, 20, 1));
    results.add(new Cell(FENCELOG_HTTP, Workload.HANDOFF, 16), new Sample(600, 1, 9, 20, 1));
    results.add(new Cell(ZOOKEEPER, Workload.HANDOFF, 16), new Sample(500, 1, 9, 20, 1));
    results.add(new Cell(FENCELOG, Workload.PACED, 10_000), new Sample(10_000, 2, 12, 20, 1));

    assertThat(Targets.of(results))
        .containsExactly(
            new Target(
                "handoff, 16 contenders, over HTTP",
                "at least 1× ZooKeeper",
                "1.20× ZooKeeper",
                true),
            new Target(
                "p99 of write, paced at 10,000 a second, over Kafka",
                "at most 5× its p50",
                "6.00× its p50",
                false));
  }

  @Test
  void aTargetIsNotJudgedWithoutAllOfItsPeers() {
    measured(FENCELOG, 2, 40_000);
    measured(ZOOKEEPER, 1, 1_000);

    assertThat(Targets.of(results)).isEmpty();
  }

  @Test
  void aColdStartThatRanOutOfTimeIsOnlyALowerBound() {
    results.coldStarts.put(FENCELOG, new ColdStart(180.2, false));
    results.coldStarts.put(ETCD, new ColdStart(3.6, true));

    assertThat(Table.of(results)).contains(": Fencelog over 180 s; etcd 4 s.");
  }

  @Test
  void jsonHasOneObjectForEachCell() throws IOException {
    measured(KAFKA_FLOOR, 1.5, 100, 300);

    var rows = new ObjectMapper().readTree(Json.of(results));

    assertThat(rows).hasSize(3);
    assertThat(rows.get(1).toString().replace('"', '\''))
        .isEqualTo(
            "{'system':'kafka-floor','workload':'write','inFlight':64,'opsPerSecond':200.0,'p50Ms':1.5,'p99Ms':9.0}");
  }

  @Test
  void theChartIsXmlWithBarsInProportion() throws Exception {
    measured(FENCELOG, 1, 500);
    measured(REDIS, 1, 1_000);

    var bars =
        DocumentBuilderFactory.newInstance()
            .newDocumentBuilder()
            .parse(new ByteArrayInputStream(Chart.of(results).getBytes(UTF_8)))
            .getElementsByTagName("rect");

    assertThat(IntStream.of(1, 2).mapToObj(i -> bars.item(i).getAttributes().getNamedItem("width")))
        .extracting(width -> width.getNodeValue())
        .containsExactly("85", "170");
  }
}
