package io.fencelog.coordinator.cli.client;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.fencelog.schemas.Protocol;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class LeaseFileTest {
  @Test
  void keepsItsLeaseAcrossAnEditor(@TempDir Path folder) throws IOException {
    Path path = folder.resolve("lease");
    LeaseFile saved = new LeaseFile(path, "tâches/\"42\"", "t", null).granted(Protocol.MAX_TOKEN);

    Files.writeString(path, "\uFEFF" + Files.readString(path).replace("\n", "\r\n"));

    assertThat(LeaseFile.read(path, saved.resource())).contains(saved);
    assertThatThrownBy(() -> LeaseFile.read(path, "other")).hasMessageContaining("not 'other'");
  }

  @Test
  void takesAnEmptyFileForNone(@TempDir Path folder) throws IOException {
    assertThat(LeaseFile.read(Files.createFile(folder.resolve("lease")), null)).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(strings = {"my notes", "{\"name\":\"package\"}", "{\"resource\":\"r\",", "[", "17"})
  void refusesAFileOfAnotherKind(String content, @TempDir Path folder) throws IOException {
    Path path = Files.writeString(folder.resolve("notes"), content);

    assertThatThrownBy(() -> LeaseFile.read(path, null)).hasMessageContaining("not a lease file");
  }
}
