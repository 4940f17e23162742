package io.fencelog.cli.entries;

import io.fencelog.cli.Failure;
import io.fencelog.cli.IdempotentCommand;
import io.fencelog.cli.Json;
import io.fencelog.cli.Remote;
import io.fencelog.cli.input.DurationConverter;
import io.fencelog.cli.output.ProgressNotes;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.time.format.DateTimeParseException;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.TypeConversionException;

@Command(
    description = {
      "Remove resources for good, with their entries and tasks, and print how many.",
      "It passes over whatever is held, awaited, cooling down or an unfinished task, and exits 10 if that is the one RESOURCE. An API key needs the verb purge."
    },
    customSynopsis = "fencelog purge [OPTIONS] RESOURCE|--prefix TEXT",
    footer = {
      "  fencelog purge research/17",
      "  fencelog purge --prefix research/ --finished-before 7d"
    })
public final class PurgeCommand extends IdempotentCommand {
  @Parameters(paramLabel = "RESOURCE", arity = "0..1", description = "The name to remove.")
  @Nullable String resource;

  @Option(
      names = "--prefix",
      paramLabel = "TEXT",
      description = "Remove every resource that starts with this. For a queue, end it with /.")
  @Nullable String prefix;

  @Option(
      names = "--finished-before",
      paramLabel = "WHEN",
      converter = When.class,
      description =
          "Only tasks that finished or failed before this time, such as 2030-01-31T12:00Z, or this long ago, such as 7d.")
  @Nullable Instant finishedBefore;

  static final class When implements ITypeConverter<Instant> {
    @Override
    public Instant convert(String text) {
      try {
        return text.contains(":")
            ? OffsetDateTime.parse(text).toInstant()
            : Instant.now().minus(new DurationConverter().convert(text));
      } catch (DateTimeParseException | TypeConversionException e) {
        throw new TypeConversionException(
            "'" + text + "' is not a time with its zone (2030-01-31T12:00Z) or an age (7d)");
      }
    }
  }

  private long purged;

  @Override
  protected int run(Remote remote) throws InterruptedException {
    if ((resource == null) == (prefix == null)) {
      throw Failure.usage("give one RESOURCE or --prefix");
    }
    Json body =
        new Json()
            .with("resource", resource)
            .with("prefix", prefix)
            .with("finishedBefore", finishedBefore == null ? null : finishedBefore.toEpochMilli());
    try {
      purge(remote, body);
    } catch (Failure failure) {
      throw purged == 0
          ? failure
          : failure.adding(". It had purged " + purged + " by then; run it again for the rest");
    }
    return print(new Json().with("purged", purged), "purged");
  }

  private void purge(Remote remote, Json body) throws InterruptedException {
    var progress = new ProgressNotes();
    for (long page = 0; ; page++) {
      Json answer = remote.post("purge", body, requestId(page));
      purged += answer.required("purged");
      if (!answer.has("next")) {
        return;
      }
      body.with("after", answer.requiredText("next"));
      progress.show(() -> "purged " + purged + " so far");
    }
  }
}
