package io.fencelog.coordinator.metrics;

import static org.assertj.core.api.Assertions.assertThat;

import io.fencelog.avro.Code;
import io.fencelog.avro.Command;
import io.fencelog.avro.CommandKind;
import io.fencelog.avro.Outcome;
import io.fencelog.avro.OutcomeKind;
import io.fencelog.avro.TaskCounts;
import io.fencelog.coordinator.compatibility.Released;
import io.fencelog.coordinator.server.http.limits.LeaseMemory;
import io.fencelog.coordinator.server.http.limits.Limits;
import io.fencelog.coordinator.server.webhook.Endpoint;
import io.fencelog.coordinator.server.webhook.Receiver;
import io.fencelog.coordinator.server.webhook.Webhook;
import io.fencelog.coordinator.tools.backup.ServerBackupMeters;
import io.fencelog.schemas.Namespace;
import java.io.IOException;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.TreeMap;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;

/** An alert on a name, label or bucket that has gone does not fail: it only never fires. */
class MetricsCompatibilityTest {
  private static final Pattern LABEL = Pattern.compile("(\\w+)=\"([^\"]*)\"");

  @Test
  void namesTypesLabelsAndBucketsStay() throws IOException {
    List<String> facts = new ArrayList<>();
    for (String line : everySeries().lines().toList()) {
      if (line.startsWith("# TYPE fencelog_")) {
        facts.add(line.substring("# TYPE ".length()).replace(" ", " is a "));
      } else if (line.startsWith("fencelog_")) {
        String name = line.substring(0, line.indexOf('{'));
        Map<String, String> labels = new TreeMap<>();
        LABEL.matcher(line).results().forEach(label -> labels.put(label.group(1), label.group(2)));
        facts.add(name + " has the labels " + labels.keySet());
        assertThat(labels.remove(Metrics.NAMESPACE_LABEL)).isEqualTo(Namespace.DEFAULT.name());
        labels.remove("queue"); // Users choose its values.
        labels.forEach((label, value) -> facts.add(name + " has " + label + "=" + value));
      }
    }
    Released.assertStillTrue("metrics.txt", facts);
  }

  private static String everySeries() {
    var vitals = new Vitals(true, false, false, 0, true, 0, OptionalLong.empty(), Optional.empty());
    try (var metrics = new Metrics(Namespace.DEFAULT, () -> vitals);
        var receiver = new Receiver();
        var webhook =
            new Webhook(
                Endpoint.parse(receiver.url()), Namespace.DEFAULT, Webhook.Patience.DEFAULT)) {
      metrics.add(webhook);
      metrics.add(new Limits(true, 1));
      metrics.add(new LeaseMemory(1 << 30, Optional::empty, (command, principal) -> false));
      metrics.add(ServerBackupMeters.IDLE);
      StepMeters steps = metrics.steps();
      steps.begin(true);
      steps.queueChanged("q", new TaskCounts(1L, 1L, 1L, 1L, 1L), 1);
      for (CommandKind kind : CommandKind.values()) {
        count(steps, kind, outcome(OutcomeKind.APPLIED));
      }
      // The others occur only in notices, or have a code to stand for them.
      var kinds = EnumSet.range(OutcomeKind.GRANTED, OutcomeKind.APPLIED);
      kinds.addAll(EnumSet.range(OutcomeKind.COMMITTED, OutcomeKind.LISTED));
      for (OutcomeKind kind : kinds) {
        count(steps, CommandKind.ACQUIRE, outcome(kind));
      }
      for (Code code : EnumSet.complementOf(EnumSet.of(Code.UNKNOWN))) {
        Outcome refusal = outcome(OutcomeKind.REFUSED);
        refusal.setCode(code);
        count(steps, CommandKind.ACQUIRE, refusal);
      }
      return MetricSource.scrape(
          List.of(metrics, new NamespaceGauges(Namespace.DEFAULT, true, false, false)));
    }
  }

  private static void count(StepMeters steps, CommandKind kind, Outcome outcome) {
    var command = new Command();
    command.setKind(kind);
    steps.decided(command, outcome, "", false, 0);
  }

  private static Outcome outcome(OutcomeKind kind) {
    var outcome = new Outcome();
    outcome.setKind(kind);
    return outcome;
  }
}
