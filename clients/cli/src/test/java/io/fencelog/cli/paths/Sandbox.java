package io.fencelog.cli.paths;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.fencelog.coordinator.testing.Programs;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;

/** A folder with a real repository, {@code app}, that has one commit. */
record Sandbox(Path folder) {
  record Result(int exit, String output) {}

  static Sandbox in(Path folder) throws IOException {
    Programs.require("git");
    var sandbox = new Sandbox(folder.toRealPath());
    sandbox.run(
        """
        git init -q -b main app; cd app
        mkdir src docs; echo a >src/app.py; echo b >src/old.py; echo c >docs/guide.md
        git add .; git commit -qm first
        """);
    return sandbox;
  }

  Path at(String path) {
    return folder.resolve(path);
  }

  /** Runs a script in which every command must succeed, and returns its output. */
  String run(String script) {
    Result result = attempt(script);
    assertThat(result.exit()).as(result.output()).isZero();
    return result.output();
  }

  Result attempt(String script) {
    var builder = new ProcessBuilder("sh", "-ec", script).directory(folder.toFile());
    builder.environment().keySet().removeIf(name -> name.matches("(GIT|FENCELOG)_.*"));
    builder.environment().put("GIT_CONFIG_GLOBAL", "/dev/null");
    for (String role : new String[] {"AUTHOR", "COMMITTER"}) {
      builder.environment().put("GIT_" + role + "_NAME", "Test");
      builder.environment().put("GIT_" + role + "_EMAIL", "test@example.com");
    }
    try {
      Process shell = builder.redirectErrorStream(true).start();
      String output = new String(shell.getInputStream().readAllBytes(), UTF_8);
      return new Result(shell.onExit().join().exitValue(), output);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
