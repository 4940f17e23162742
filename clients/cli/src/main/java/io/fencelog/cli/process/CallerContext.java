package io.fencelog.cli.process;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.charset.Charset;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Base64;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * What this process was started with on Linux, before the launcher's shell and the JVM changed it.
 *
 * <p>The shell drops variables whose names it cannot use, such as bash's exported functions, and
 * overwrites those that the launcher assigns. The JVM replaces bytes that it cannot decode. So the
 * strings that this class returns have one character for each byte.
 */
public final class CallerContext {
  /** The variable in which the launcher keeps a copy of the environment, in Base64. */
  public static final String ENVIRONMENT = "FENCELOG_CALLER_ENVIRONMENT";

  private CallerContext() {}

  /** The open file descriptors. Only the launcher can tell them from the JVM's own. */
  static Set<Integer> descriptors() {
    return Stream.of(System.getProperty("fencelog.descriptors", "").split(",", -1))
        .filter(number -> !number.isEmpty())
        .map(Integer::valueOf)
        .collect(Collectors.toSet());
  }

  /** The command, with the original bytes of the words that end this process's own arguments. */
  static List<String> arguments(List<String> command) throws IOException {
    Charset charset = Charset.forName(System.getProperty("sun.jnu.encoding"));
    List<String> own = split(Files.readAllBytes(Path.of("/proc/self/cmdline")));
    List<String> words = new ArrayList<>();
    for (int i = 0, j = own.size() - command.size(); i < command.size(); i++, j++) {
      String word = command.get(i);
      boolean given = j >= 0 && new String(own.get(j).getBytes(ISO_8859_1), charset).equals(word);
      words.add(given ? own.get(j) : bytes(word));
    }
    return words;
  }

  /** The caller's variables, changed wherever {@code wanted} differs from the JVM's own. */
  static List<String> environment(Map<String, String> wanted) throws IOException {
    String copy = System.getenv(ENVIRONMENT);
    List<String> variables =
        split(
            copy == null || copy.isEmpty()
                ? Files.readAllBytes(Path.of("/proc/self/environ"))
                : Base64.getMimeDecoder().decode(copy));
    Set<String> names = new HashSet<>(System.getenv().keySet());
    names.addAll(wanted.keySet());
    for (String name : names) {
      String value = wanted.get(name);
      if (!Objects.equals(value, System.getenv(name))) {
        variables.removeIf(variable -> variable.startsWith(name + "="));
        if (value != null) {
          variables.add(bytes(name + "=" + value));
        }
      }
    }
    return variables;
  }

  private static String bytes(String text) {
    return new String(text.getBytes(UTF_8), ISO_8859_1);
  }

  /** Splits strings that each end in a zero byte. */
  private static List<String> split(byte[] strings) {
    var parts = new ArrayList<>(List.of(new String(strings, ISO_8859_1).split("\0", -1)));
    parts.remove(parts.size() - 1);
    return parts;
  }
}
