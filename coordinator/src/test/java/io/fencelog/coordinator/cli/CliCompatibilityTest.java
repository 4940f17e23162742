package io.fencelog.coordinator.cli;

import static java.util.stream.Stream.concat;

import io.fencelog.cli.Exit;
import io.fencelog.coordinator.compatibility.Released;
import java.lang.reflect.Field;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import picocli.CommandLine.Model.ArgSpec;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;

/** A script that was written for a release must still be understood. */
class CliCompatibilityTest {
  private final List<String> facts = new ArrayList<>();
  private final List<String> implied = new ArrayList<>();

  @Test
  void verbsOptionsAndExitCodesStay() throws Exception {
    describe(Main.commandLine().getCommandSpec());
    for (Field exit : Exit.class.getFields()) {
      facts.add("exit " + exit.getInt(null) + " means " + exit.getName());
    }
    Released.assertStillTrue("cli.txt", facts, implied);
  }

  private void describe(CommandSpec command) {
    String verb = command.qualifiedName();
    List<String> required =
        command.args().stream()
            .filter(arg -> arg.required() && arg.group() == null)
            .map(CliCompatibilityTest::name)
            .sorted()
            .toList();
    facts.add(verb + " requires " + required);
    for (OptionSpec option : command.options()) {
      for (String name : option.inherited() ? new String[0] : option.names()) {
        facts.add(verb + " " + name + shape(option));
        if (name.equals("--namespace")) {
          // It has become a list, which is safe because no name could have a comma.
          implied.add(verb + " " + name + shape(option).replace(", repeatedly", ""));
        }
      }
    }
    for (ArgSpec each : command.positionalParameters()) {
      facts.add(verb + " " + name(each) + shape(each));
      // A parameter that is now optional may still be given.
      if (each.arity().toString().equals("0..1")) {
        implied.add(verb + " " + name(each) + shape(each).replace("0..1", "1"));
        implied.add(
            verb
                + " requires "
                + concat(required.stream(), Stream.of(name(each))).sorted().toList());
      }
    }
    command.subcommands().values().forEach(each -> describe(each.getCommandSpec()));
  }

  private static String name(ArgSpec arg) {
    return arg instanceof OptionSpec option ? option.longestName() : arg.paramLabel();
  }

  private static String shape(ArgSpec arg) {
    Object preset = arg.defaultValue() != null ? arg.defaultValue() : arg.initialValue();
    boolean plain = preset instanceof Comparable;
    boolean hasDefault = plain && !List.of("", "false").contains(preset.toString());
    return " takes "
        + arg.arity()
        + (arg.isMultiValue() ? ", repeatedly" : "")
        + (hasDefault ? ", by default " + preset : "");
  }
}
