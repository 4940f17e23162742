package io.fencelog.coordinator.tools.audit;

import static org.assertj.core.api.Assertions.assertThat;

import io.fencelog.avro.Event;
import io.fencelog.avro.EventKind;
import io.fencelog.coordinator.tools.audit.invariants.Violation;
import java.util.Arrays;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** The invariants must accept whatever the rules do with tasks, commits, cool-downs and purges. */
class HonestQueuesTest extends PlantedFaults {
  private static final List<String> NAMES = List.of("q/0", "q/1", "q/2", "job");

  private final Random random = new Random(17);

  /** The latest token of each resource, and the ticket that was last sent to the queue. */
  private final Map<String, Long> tokens = new HashMap<>();

  private int ticket;

  @Test
  void randomRequestsRaiseNoAlarm() throws Violation {
    for (int i = 0; i < 30_000; i++) {
      log.time += random.nextInt(40) == 0 ? 3_000 : random.nextInt(100);
      String[] request = new String[1 + random.nextInt(5)];
      Arrays.setAll(request, unused -> command());
      String id = "r" + (random.nextInt(30) == 0 ? random.nextInt(i + 1) : i);
      for (Event event : decision(log.askAs(id, "", request)).events()) {
        if (event.getKind() == EventKind.GRANTED) {
          tokens.put(event.getResource(), event.getToken());
        }
      }
    }
    judge(log);

    assertThat(
            log.decisions.stream().flatMap(d -> d.events().stream()).map(Event::getKind).distinct())
        .containsAll(EnumSet.range(EventKind.COOL_DOWN_ENDED, EventKind.PURGED));
  }

  @Test
  void aPurgeOfSeveralStepsRaisesNoAlarm() throws Violation {
    log.ask("acquire big holder=A", "acquire job holder=B");
    for (int from = 0; from < 10_000; from += 1_000) {
      String changes =
          IntStream.range(from, from + 1_000)
              .mapToObj(i -> i + ":v")
              .collect(Collectors.joining(","));
      log.ask("commit big token=1 changes=" + changes);
    }
    log.ask("delete big key=9999 token=1", "release big token=1", "purge big");
    long between =
        log.ask("commit job token=1 changes=a:1,b:2", "acquire big holder=C waitMs=9000");
    long granted = log.ask("tick");
    long write = log.ask("write big key=7 value=again token=" + granted);
    judge(log);

    assertThat(decision(between).writes()).hasSizeGreaterThan(4_000);
    assertThat(write(write).getVersion()).isEqualTo(1);
  }

  private String command() {
    String name = NAMES.get(random.nextInt(NAMES.size()));
    // Sometimes it is the token of a grant that this very request may make.
    long token = random.nextInt(6) == 0 ? log.commands.size() : tokens.getOrDefault(name, 1L);
    String lease = name + " token=" + token;
    String terms = " holder=A graceMs=0 ttlMs=" + (100 + random.nextInt(1_500));
    String recent = " ticket=t" + (ticket - random.nextInt(3));
    String coolDown = random.nextBoolean() ? "" : " coolDownMs=" + random.nextInt(400);
    String tasks =
        " queue=q tasks=%s:v%s|delayMs=%s|maxAttempts=%s,%s"
            .formatted(
                random.nextInt(3),
                ticket,
                random.nextInt(2) * 300,
                1 + random.nextInt(3),
                random.nextInt(3));
    return switch (random.nextInt(26)) {
      case 0, 1 -> "submit" + tasks;
      case 2, 3, 4 -> "acquire_task queue=q" + terms + " ticket=t" + ++ticket;
      case 5 -> "acquire_task queue=q waitMs=9000" + terms + " ticket=t" + ++ticket;
      case 6 -> (random.nextBoolean() ? "renew" : "acquire_task" + terms) + " queue=q" + recent;
      case 7 -> "release queue=q" + recent;
      case 8 -> "renew " + (random.nextBoolean() ? lease : name + recent);
      case 9, 10, 11 -> "release " + lease + coolDown;
      case 12 ->
          "release " + (random.nextBoolean() ? name : "resources=q/0,job") + recent + coolDown;
      case 13, 14 -> "commit " + lease + " changes=a:1,b:2 then=finish";
      case 15 -> "commit " + lease + " changes=a,c:3" + tasks;
      case 16 -> "commit " + lease + tasks + " then=release";
      case 17 -> "commit resources=q/0,job changes=a:1|resource=job token=" + token + tasks;
      case 18 ->
          "acquire " + name + terms + " waitMs=" + random.nextInt(2) * 500 + " ticket=t" + ++ticket;
      case 19 ->
          (random.nextBoolean() ? "acquire_all" : "acquire_any unlessKey=a")
              + " resources=q/0,job"
              + terms
              + recent;
      case 20 -> random.nextBoolean() ? "revoke " + name : "transfer " + name + terms;
      case 21 -> "acquire_handed holder=A ticket=t" + ++ticket;
      case 22 -> "retry " + name;
      case 23 -> "purge prefix=q/ finishedBefore=" + (log.time - random.nextInt(300));
      default -> "purge " + name;
    };
  }
}
