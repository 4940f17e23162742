package io.fencelog.cli.run;

import io.fencelog.cli.Exit;
import io.fencelog.cli.Failure;
import io.fencelog.cli.Json;
import io.fencelog.cli.Remote;
import io.fencelog.cli.output.Output;
import java.time.Instant;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.TypeConversionException;

/**
 * The id of a job that should succeed only once. Its success is recorded as an entry under the
 * job's resource.
 */
record RunOnce(String id) {
  static final class Converter implements ITypeConverter<RunOnce> {
    @Override
    public RunOnce convert(String id) {
      // An empty id, as from an unset shell variable, would make a daily job run once and never
      // again.
      if (id.isBlank()) {
        throw new TypeConversionException("the id is empty");
      }
      return new RunOnce(id);
    }
  }

  /** Returns whether the job has already succeeded, and if so tells the user that it is skipped. */
  boolean isDone(Remote remote, String resource) throws InterruptedException {
    try {
      Output.note(
          "skipped: '"
              + id
              + "' "
              + remote.get("read", entry(resource)).text("value", "has succeeded"));
      return true;
    } catch (Failure failure) {
      if (failure.exit() == Exit.NOT_FOUND) {
        return false;
      }
      throw failure;
    }
  }

  void recordSuccess(Remote remote, String resource, long token, String holder)
      throws InterruptedException {
    Instant now = Instant.ofEpochSecond(Instant.now().getEpochSecond());
    Json write =
        entry(resource).with("token", token).with("value", "succeeded on " + holder + " at " + now);
    try {
      remote.post("write", write, null);
    } catch (Failure failure) {
      throw new Failure(
          failure.exit(),
          "the command succeeded, but may run again, as that could not be recorded: "
              + failure.getMessage());
    }
  }

  private Json entry(String resource) {
    return new Json().with("resource", resource).with("key", "once/" + id);
  }
}
