package io.fencelog.coordinator.cli.client;

import static org.assertj.core.api.Assertions.assertThat;

import io.fencelog.coordinator.testing.Cli;
import io.fencelog.coordinator.testing.Programs;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;

/** A folder in which scripts run with {@code fencelog} on their PATH. It ends what they leave. */
final class Shell implements AutoCloseable {
  private final Path folder;
  private final Map<String, String> environment = new HashMap<>();
  private final List<Cli> started = new ArrayList<>();

  Shell(Path folder, String url) throws IOException {
    Programs.require("bash");
    this.folder = folder;
    // The real launcher, whose class-data archive also saves much of each call's time.
    environment.put(
        "PATH",
        Path.of("target/bin").toAbsolutePath() + File.pathSeparator + System.getenv("PATH"));
    environment.put("JAVA_HOME", System.getProperty("java.home"));
    environment.put("FENCELOG_URL", url);
    environment.put("LC_ALL", "C.UTF-8");
    Path gitConfig = folder.resolve("gitconfig");
    Files.writeString(gitConfig, "[user]\nname = Test\nemail = test@example.com\n");
    environment.put("GIT_CONFIG_GLOBAL", gitConfig.toString());
  }

  /** The fenced blocks of one language on a page of the docs. */
  static List<String> examples(String page, String language) throws IOException {
    return Pattern.compile("(?ms)^```" + language + "\n(.*?)^```$")
        .matcher(Files.readString(Path.of("..", "docs", page)))
        .results()
        .map(block -> block.group(1))
        .toList();
  }

  Shell with(String variable, String value) {
    environment.put(variable, value);
    return this;
  }

  Cli start(String script) {
    var builder = new ProcessBuilder("bash", "-c", script).directory(folder.toFile());
    builder.environment().keySet().removeIf(name -> name.matches("(FENCELOG|GIT)_.*"));
    builder.environment().putAll(environment);
    Cli cli = Cli.start(builder);
    started.add(cli);
    return cli;
  }

  Cli.Result run(String script) {
    return start(script).awaitExit();
  }

  /** Runs a script in which every command must succeed, and returns its output. */
  String output(String script) {
    Cli.Result result = run("set -eo pipefail\n" + script);
    assertThat(result.exit()).as("%s", result).isZero();
    return result.out();
  }

  @Override
  public void close() {
    started.forEach(Cli::close);
  }
}
