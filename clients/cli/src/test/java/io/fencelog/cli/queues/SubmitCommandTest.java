package io.fencelog.cli.queues;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.fencelog.cli.Json;
import io.fencelog.cli.MockServer;
import io.fencelog.cli.Remote;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class SubmitCommandTest {
  private static final String ACCEPTED = "{\"added\":[],\"existing\":[]}";

  @AutoClose private final MockServer server = new MockServer();
  private final List<String> ids =
      new ArrayList<>(IntStream.rangeClosed(1, 2_500).mapToObj(String::valueOf).toList());
  private final Path file;

  SubmitCommandTest(@TempDir Path folder) throws IOException {
    file = folder.resolve("ids");
  }

  @Test
  void manyTasksGoInOrderAndInBatches() throws Exception {
    server.reply(200, ACCEPTED).reply(200, ACCEPTED).reply(200, ACCEPTED);

    submit();

    assertThat(server.posted("submit"))
        .hasSize(3)
        .flatMap(
            body ->
                new Json(body)
                    .objects("tasks").stream().map(task -> task.requiredText("id")).toList())
        .isEqualTo(ids);
  }

  @Test
  void aBadLastLineKeepsAllFromBeingSent() {
    ids.add("a/b");

    assertThatThrownBy(this::submit).hasMessageContaining("line 2501");
    assertThat(server.requests).isEmpty();
  }

  @Test
  void aRefusalNamesTheLineAndHowFarItGot() {
    server
        .reply(200, ACCEPTED)
        .reply(
            413, "{\"code\":\"TOO_LARGE\",\"detail\":\"tasks[4].value must be at most 9 bytes\"}");

    assertThatThrownBy(this::submit)
        .hasMessageContainingAll(
            "line 1005: value must be at most 9", "before line 1001 were submitted");
  }

  private void submit() throws IOException, InterruptedException {
    var submit = new SubmitCommand();
    submit.queue = "q";
    submit.file = Files.write(file, ids).toString();
    submit.run(Remote.of(server.url, null, Map.of()));
  }
}
