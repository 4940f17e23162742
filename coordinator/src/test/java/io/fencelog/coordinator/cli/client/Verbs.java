package io.fencelog.coordinator.cli.client;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.fencelog.coordinator.cli.InProcess;
import io.fencelog.coordinator.testing.Cli;
import java.io.ByteArrayOutputStream;
import java.nio.file.Path;
import java.util.regex.Pattern;

/**
 * Calls a server with the client verbs, in this JVM. A line is split at spaces outside single
 * quotes, and a word that starts with "./" is a file in the folder.
 */
final class Verbs {
  private static final Pattern WORD = Pattern.compile("'[^']*'|[^ ]+");

  private final Path folder;
  private final String url;
  private final byte[] input;

  Verbs(Path folder, String url) {
    this(folder, url, new byte[0]);
  }

  private Verbs(Path folder, String url, byte[] input) {
    this.folder = folder;
    this.url = url;
    this.input = input;
  }

  Verbs reading(byte[] bytes) {
    return new Verbs(folder, url, bytes);
  }

  Verbs reading(String text) {
    return reading(text.getBytes(UTF_8));
  }

  Cli.Result run(String line) {
    return run(line, new ByteArrayOutputStream());
  }

  Cli.Result run(String line, ByteArrayOutputStream out) {
    String[] words =
        WORD.matcher(url.isEmpty() ? line : line + " --url " + url)
            .results()
            .map(word -> word.group().replace("'", ""))
            .map(word -> word.startsWith("./") ? folder.resolve(word).toString() : word)
            .toArray(String[]::new);
    return InProcess.run(input, out, words);
  }

  int exit(String line) {
    return run(line).exit();
  }

  /** Runs a verb that must succeed, and returns its output without the last line's end. */
  String output(String line) {
    Cli.Result result = run(line);
    assertThat(result.exit()).as("%s: %s", line, result).isZero();
    return result.out().replaceFirst("\n\\z", "");
  }
}
