package io.fencelog.cli.leases;

import static io.fencelog.cli.MockServer.GRANT;
import static io.fencelog.cli.MockServer.HANG_UP;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.fencelog.cli.AvroPreloader;
import io.fencelog.cli.Exit;
import io.fencelog.cli.Failure;
import io.fencelog.cli.Json;
import io.fencelog.cli.MockServer;
import io.fencelog.cli.Remote;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import picocli.CommandLine;

/**
 * What {@code acquire} leaves behind, at the server and in its lease file, when things go wrong.
 */
class AcquireCommandTest {
  @AutoClose private final MockServer server = new MockServer();
  private final Path file;

  AcquireCommandTest(@TempDir Path folder) throws IOException {
    file = folder.resolve("lease");
  }

  private Json acquire(String line, Duration timeout) throws InterruptedException {
    var verb = CommandLine.populateCommand(new AcquireCommand(), line.split(" "));
    verb.file = line.contains("--lease-file") ? file : null;
    LeaseFile saved = LeaseFile.read(file).orElse(null);
    return verb.acquire(
        Remote.of(server.url, timeout, Map.of()),
        verb.options.target(verb.resources),
        saved == null ? null : saved.ticket());
  }

  private Json acquire(String line) throws InterruptedException {
    return acquire(line, null);
  }

  private void assertUnavailable(String line) {
    assertThatThrownBy(() -> acquire(line, Duration.ofSeconds(2)))
        .isInstanceOfSatisfying(
            Failure.class, failure -> assertThat(failure.exit()).isEqualTo(Exit.UNAVAILABLE));
  }

  @Test
  void withdrawsAnAttemptThatGotNoDecision() {
    sideBySide(AcquireCommandTest::assertWithdrawn, "job", "--all-of a b", "--handed-to ann");
  }

  private void assertWithdrawn(String line) throws IOException {
    assertUnavailable(line);

    assertThat(server.posted("release").get(0))
        .containsEntry("ticket", server.posted("acquire").get(0).get("ticket"));
  }

  @Test
  void keepsAnAttemptThatItsCallerCanComeBackTo() {
    sideBySide(AcquireCommandTest::assertKept, "job --request-id one", "job --lease-file f");
  }

  private void assertKept(String line) throws Exception {
    assertUnavailable(line);
    server.reply(200, GRANT);

    assertThat(acquire(line).required("token")).isEqualTo(7);
    assertThat(server.posted("release")).isEmpty();
    assertThat(server.posted("acquire").stream().map(body -> body.get("ticket")).distinct())
        .hasSize(1);
  }

  private interface Check {
    void run(AcquireCommandTest fixture, String line) throws Exception;
  }

  /**
   * Each check waits out a timeout, so they run at once, each with a server and file of its own.
   */
  private void sideBySide(Check check, String... lines) {
    AvroPreloader.await();
    var checks = new LinkedHashMap<String, FutureTask<?>>();
    for (String line : lines) {
      var task =
          new FutureTask<>(
              () -> {
                var fixture =
                    new AcquireCommandTest(Files.createTempDirectory(file.getParent(), null));
                try (var unused = fixture.server) {
                  check.run(fixture, line);
                }
                return line;
              });
      checks.put(line, task);
      new Thread(task).start();
    }
    checks.forEach((line, task) -> assertThat(task).as(line).succeedsWithin(Duration.ofMinutes(2)));
  }

  @Test
  void givesUpAGrantThatDoesNotSayHowLongItLasts() throws IOException {
    server.reply(200, "{\"token\":7}").reply(200, "{}");

    assertThatThrownBy(() -> acquire("job")).hasMessageContaining("has no remainingMs");
    assertThat(server.posted("release")).hasSize(1);
  }

  @ParameterizedTest
  @ValueSource(strings = {"HELD", "LEASE_ENDED"})
  void savesANewTicketInPlaceOfAnEarlierOneThatIsSpent(String code) throws Exception {
    new LeaseFile(file, AcquireTarget.one("job"), "earlier").save();
    server.refuse(code).reply(200, GRANT).reply(200, GRANT);

    acquire("job --wait 1m --lease-file f");

    LeaseFile saved = LeaseFile.require(file);
    assertThat(saved.token()).isEqualTo(7);
    assertThat(saved.ticket()).isNotEqualTo("earlier");
    assertThat(server.posted("acquire"))
        .extracting(body -> body.get("ticket"))
        .containsExactly("earlier", saved.ticket());
  }

  @Test
  void neverTakesASecondTicketUnderARequestId() throws IOException {
    server.reply(HANG_UP, "").refuse("LEASE_ENDED");

    assertThatThrownBy(() -> acquire("job --request-id one")).hasMessageContaining("LEASE_ENDED");
    assertThat(server.posted("acquire")).extracting(body -> body.get("ticket")).containsOnly("one");
  }

  @Test
  void aRefusalRemovesTheFileAndKeepsTheServersProblem() {
    String problem = "{\"status\":409,\"title\":\"Conflict\",\"code\":\"HELD\",\"holder\":\"ann\"}";
    server.reply(409, problem);

    assertThatThrownBy(() -> acquire("job --lease-file f"))
        .isInstanceOfSatisfying(
            Failure.class, failure -> assertThat(failure.problem()).hasToString(problem));
    assertThat(file).doesNotExist();
  }

  @Test
  void keepsAnEarlierTicketThatMayStillHoldALease() {
    new LeaseFile(file, AcquireTarget.one("job"), "earlier").save();
    server.refuse("FORBIDDEN");

    assertThatThrownBy(() -> acquire("job --lease-file f")).hasMessageContaining("FORBIDDEN");
    assertThat(LeaseFile.require(file).ticket()).isEqualTo("earlier");
  }
}
