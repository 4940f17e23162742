package io.fencelog.coordinator.cli.admin;

import io.fencelog.client.internal.sql.Script;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Spec;

@Command(
    description = "Print the SQL with which any language can fence a database.",
    footer = "%nExample:%n  fencelog sql --dialect postgresql --tables | psql orders")
@SuppressWarnings("NullAway.Init") // Picocli sets the fields.
public final class SqlCommand implements Runnable {
  private static final List<String> DIALECTS = List.of("postgresql", "mysql", "sqlite", "d1");

  @Spec CommandSpec spec;

  @Option(
      names = "--dialect",
      required = true,
      paramLabel = "NAME",
      description = "postgresql, mysql (also for MariaDB), sqlite or d1.")
  String dialect;

  @Option(names = "--tables", description = "Only what sets the database up, ready to run.")
  boolean tables;

  @Override
  public void run() {
    if (!DIALECTS.contains(dialect)) {
      throw new ParameterException(
          spec.commandLine(), "--dialect must be one of " + String.join(", ", DIALECTS));
    }
    Script script = Script.of(dialect);
    var out = spec.commandLine().getOut();
    out.print(tables ? String.join(";\n", script.part("tables")) + ";\n" : script.text());
    out.flush();
  }
}
