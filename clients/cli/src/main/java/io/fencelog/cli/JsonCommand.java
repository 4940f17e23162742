package io.fencelog.cli;

import io.fencelog.cli.output.Output;
import picocli.CommandLine.Option;

/** A client verb that can print its result, or its failure, as JSON. */
public abstract class JsonCommand extends ClientCommand {
  @Option(names = "--json", order = 101, description = "Print the result, or the refusal, as JSON.")
  protected boolean json;

  @Override
  protected void report(Failure failure) {
    super.report(failure);
    if (json) {
      Output.line(failure.problem());
    }
  }

  /** Prints the answer, or without --json the number in it that a script wants. */
  protected final int print(Json answer, String number) {
    long value = answer.required(number);
    Output.line(json ? answer : value);
    return Exit.DONE;
  }

  /** For a verb that is silent without --json. */
  protected final int print(Json answer) {
    if (json) {
      Output.line(answer);
    }
    return Exit.DONE;
  }
}
