package io.fencelog.coordinator.cli.log;

import io.fencelog.cli.Exit;
import io.fencelog.coordinator.tools.audit.Audit;
import io.fencelog.coordinator.tools.audit.Link;
import io.fencelog.coordinator.tools.audit.Report;
import io.fencelog.coordinator.tools.replay.Source;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.TypeConversionException;

@Command(
    description = {
      "Replay the log, and check every write, event and promise against it.",
      "It needs no coordinator or registry. At the first finding, it shows it and exits with 1."
    },
    sortOptions = false,
    footer = {
      "%nExamples:",
      "  fencelog audit --bootstrap-server kafka:9092 --namespace agents",
      "  fencelog audit --backup backups/agents --offline"
    })
public final class AuditCommand implements Callable<Integer> {
  @Option(
      names = "--chain",
      paramLabel = "OFFSET:HASH",
      converter = LinkConverter.class,
      description = "What an earlier audit printed: the log must be unchanged up to there.")
  List<Link> earlier = new ArrayList<>();

  @Mixin public SourceOptions from = new SourceOptions();

  @Override
  public Integer call() {
    Report report =
        LongTask.call(
            meter -> {
              try (Source source = from.open(meter)) {
                return Audit.run(source, earlier, meter);
              }
            });
    report.lines().forEach(System.out::println);
    return report.passed() ? Exit.DONE : Exit.FAILED;
  }

  static final class LinkConverter implements ITypeConverter<Link> {
    @Override
    public Link convert(String text) {
      try {
        return Link.parse(text);
      } catch (IllegalArgumentException e) {
        throw new TypeConversionException(String.valueOf(e.getMessage()));
      }
    }
  }
}
