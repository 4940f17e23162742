package io.fencelog.bench.systems;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.fencelog.bench.load.Failure;
import io.fencelog.bench.load.Sample;
import io.fencelog.bench.process.Server;
import io.fencelog.bench.process.Site;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** A system under its Python client, which bench/python/locks.py drives and times. */
record PythonSubject(
    Site site, SystemName system, Server server, String address, String serverVersion)
    implements Subject {
  private static final Path SOURCE = Programs.ROOT.resolve("bench/python");
  private static final Path VENV = Programs.ROOT.resolve("bench/target/python-venv");

  /** Installs this tree's client and those of the peers, in a virtual environment. */
  static void install(Site site) {
    site.run("venv", List.of("python3", "-m", "venv", VENV.toString()));
    site.run(
        "pip",
        List.of(
            VENV.resolve("bin/pip").toString(),
            "install",
            "--editable=" + Programs.ROOT.resolve("clients/python"),
            "--requirement=" + SOURCE.resolve("requirements.txt")));
  }

  @Override
  public String versions() {
    return serverVersion + " with " + run("version");
  }

  @Override
  public Sample measure(Workload workload, int level, Duration leadIn, Duration window) {
    String json = run(workload, level, leadIn.toMillis() / 1e3, window.toMillis() / 1e3);
    try {
      return new ObjectMapper().readValue(json, Sample.class);
    } catch (JsonProcessingException e) {
      throw new Failure("locks.py printed no measurement: " + json, e);
    }
  }

  @Override
  public void verify() {
    run("verify");
  }

  /** Gives the last line of the script's output, since a library may have logged before it. */
  private String run(Object... arguments) {
    List<String> command = new ArrayList<>();
    Stream.concat(
            Stream.of(VENV.resolve("bin/python"), SOURCE.resolve("locks.py"), system, address),
            Stream.of(arguments))
        .forEach(word -> command.add(word.toString()));
    String output = site.run("python", command).strip();
    return output.substring(output.lastIndexOf('\n') + 1);
  }

  /** Each call's processes have ended with it. */
  @Override
  public void close() {}
}
