package io.fencelog.coordinator.cli;

import io.fencelog.cli.Exit;
import io.fencelog.cli.output.Terminal;
import io.fencelog.client.UnavailableException;
import io.fencelog.coordinator.log.OperatorException;
import java.util.ArrayList;
import java.util.List;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.errors.TimeoutException;
import picocli.CommandLine;
import picocli.CommandLine.ParseResult;

/** Turns what a user can fix into one line and an exit code. Only a bug keeps its stack trace. */
final class FailureHandler implements CommandLine.IExecutionExceptionHandler {
  @Override
  public int handleExecutionException(Exception failure, CommandLine command, ParseResult parsed)
      throws Exception {
    List<Throwable> chain = new ArrayList<>();
    for (Throwable cause = failure; cause != null; cause = cause.getCause()) {
      chain.add(cause);
    }
    if (failure instanceof OperatorException) {
      print(command, String.valueOf(failure.getMessage()));
    } else if (failure instanceof KafkaException) {
      print(command, explain(chain));
    } else {
      throw failure;
    }
    return chain.stream()
            .anyMatch(
                cause -> cause instanceof TimeoutException || cause instanceof UnavailableException)
        ? Exit.UNAVAILABLE
        : Exit.FAILED;
  }

  /**
   * Joins the messages of a chain of causes. Kafka's outermost message often says only that it
   * failed to construct a client.
   */
  private static String explain(List<Throwable> chain) {
    var said = new StringBuilder();
    for (Throwable cause : chain) {
      String message = cause.getMessage();
      if (message != null && said.indexOf(message) < 0) {
        said.append(said.isEmpty() ? "" : ": ").append(message);
      }
    }
    return said.toString();
  }

  private static void print(CommandLine command, String message) {
    command
        .getErr()
        .println(
            "fencelog: "
                + Terminal.printable(
                    OptionVariables.of(command.getCommandSpec()).explain(message)));
  }
}
