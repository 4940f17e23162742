package io.fencelog.coordinator.rules;

import io.fencelog.avro.Command;
import io.fencelog.avro.Event;
import io.fencelog.avro.EventKind;
import io.fencelog.coordinator.testing.Commands;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Makes up commands about so few names, and with such recent tokens, that they meet each other. */
final class RandomCommands {
  private static final Pattern CHOICE = Pattern.compile("\\{([^{}]*)}");
  private static final String TERMS =
      " holder={A;B} ticket=TICKET ttlMs={500;3000} graceMs={0;300} {;;;maxHoldMs=900}";
  private static final String TASKS =
      " queue=QUEUE tasks={1;2;3}{;:v}{;;|delayMs=700}|maxAttempts={1;2}{;,4:w;,5|maxAttempts=1}";
  private static final String CHANGES =
      " {;changes=a:1;changes=a:1,b:2;changes=b:1|expectedVersion=1,a}";

  /** A pair of braces stands for one of the texts within, which semicolons part. */
  private static final List<String> FORMS =
      List.of(
          "submit" + TASKS,
          "submit" + TASKS,
          "acquire_task queue=QUEUE {;waitMs=2000}" + TERMS,
          "acquire_task queue=QUEUE {;waitMs=2000}" + TERMS,
          "acquire NAME {;waitMs=2000}" + TERMS,
          "{acquire_any;acquire_all} resources=NAME,job" + TERMS,
          "acquire_handed holder={A;B} ticket=TICKET",
          "{renew;release} {queue=QUEUE;NAME} ticket=OLD",
          "renew LEASE",
          "release LEASE {;coolDownMs=400;coolDownMs=4000 reason=why}",
          "commit LEASE {;then=release;then=finish;then=finish}" + CHANGES,
          "commit LEASE {;then=release;then=finish}" + CHANGES + TASKS,
          "write LEASE key=a value=v",
          "{revoke;retry;retry;inspect} NAME",
          "transfer NAME holder={A;B} ttlMs=500",
          "purge {NAME;NAME;prefix=q;prefix=p/} {;;finishedBefore=1700000020000}",
          "list_tasks queue=QUEUE {;state=ready;state=delayed;state=running;state=failed} {;limit=1}",
          "{list_entries;list_leases} {;prefix=q/} {;limit=1}");

  private final Random random;
  private final List<String> leases = new ArrayList<>(List.of("job token=1"));
  private int tickets;

  RandomCommands(Random random) {
    this.random = random;
  }

  /** The commands of one request. */
  List<Command> next() {
    return Stream.generate(this::command).limit(random.nextInt(1, 4)).toList();
  }

  /** Notes the tokens that a step gave out. */
  void learn(Decision decision) {
    for (Event event : decision.events()) {
      if (event.getKind() == EventKind.GRANTED) {
        leases.add(event.getResource() + " token=" + event.getToken());
      }
    }
  }

  private Command command() {
    String form = FORMS.get(random.nextInt(FORMS.size()));
    tickets += form.contains("TICKET") ? 1 : 0;
    String text =
        (form + " {;;;;;;;idempotencyKey=k" + random.nextInt(100) + "}")
            .replace("NAME", "{q/;q/;p/}{1;2;3}")
            .replace("QUEUE", "{q;q;p}")
            .replace("TICKET", "t" + tickets)
            .replace("OLD", "t" + (tickets - random.nextInt(4)))
            .replace("LEASE", leases.get(Math.max(0, leases.size() - random.nextInt(1, 4))));
    return Commands.parse(choose(text));
  }

  private String choose(String text) {
    String chosen =
        CHOICE
            .matcher(text)
            .replaceAll(
                choice -> {
                  String[] options = choice.group(1).split(";", -1);
                  return options[random.nextInt(options.length)];
                });
    return chosen.equals(text) ? text : choose(chosen);
  }
}
