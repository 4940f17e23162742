package io.fencelog.coordinator.testing;

import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.WRITE;
import static java.util.concurrent.TimeUnit.MINUTES;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;

/** A virtual environment with the Python client in it, made on first use. */
public final class Python {
  private static final Path PACKAGE = Path.of("../clients/python").toAbsolutePath().normalize();
  private static final Path VENV = Path.of("target/python-venv").toAbsolutePath();
  private static final String PYTHON = VENV.resolve("bin/python").toString();

  private Python() {}

  public static String interpreter() throws IOException, InterruptedException {
    // Tests run in more than one process.
    try (var lock = FileChannel.open(Path.of(VENV + ".lock"), CREATE, WRITE)) {
      lock.lock();
      install();
    }
    return PYTHON;
  }

  /** Runs the client's tests, which must pass, and returns what they printed. */
  public static String pytest() throws IOException, InterruptedException {
    // The tests mostly wait, so more processes than cores still save time.
    Cli.Result pytest =
        run(interpreter(), "-m", "pytest", "-q", "-pno:cacheprovider", "-n4", "--dist=worksteal");
    assertSucceeded(pytest);
    return pytest.out();
  }

  /** Makes the environment, unless one was made from the same dependencies. */
  private static void install() throws IOException, InterruptedException {
    Path wanted = PACKAGE.resolve("pyproject.toml");
    Path installed = VENV.resolve("pyproject.toml");
    if (Files.exists(installed) && Files.mismatch(wanted, installed) == -1) {
      return;
    }
    String python = Programs.require("python3").toString();
    Programs.require(
        run(python, "-c", "import ensurepip, sys; sys.exit(sys.version_info < (3, 11))").exit()
            == 0,
        "python3 lacks its venv module, or is older than the 3.11 that LangGraph needs");
    assertSucceeded(run(python, "-m", "venv", "--clear", VENV.toString()));
    // The tests import few of the installed modules, and Python compiles those on first use.
    assertSucceeded(
        run(PYTHON, "-m", "pip", "install", "--quiet", "--no-compile", "--editable", ".[test]"));
    Files.copy(wanted, installed);
  }

  private static Cli.Result run(String... command) throws InterruptedException {
    var builder = new ProcessBuilder(command).directory(PACKAGE.toFile());
    builder.environment().put("FENCELOG_TEST_COMMAND", String.join("\n", Cli.command()));
    try (Cli cli = Cli.start(builder)) {
      assertThat(cli.process().waitFor(20, MINUTES)).as("ended in time:%n%s", cli.out()).isTrue();
      return cli.awaitExit();
    }
  }

  private static void assertSucceeded(Cli.Result result) {
    assertThat(result.exit()).as("%s%n%s", result.out(), result.err()).isZero();
  }
}
