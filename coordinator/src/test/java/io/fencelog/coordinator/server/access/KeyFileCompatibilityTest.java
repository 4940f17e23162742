package io.fencelog.coordinator.server.access;

import static org.assertj.core.api.Assertions.assertThat;

import io.fencelog.coordinator.compatibility.Released;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class KeyFileCompatibilityTest {
  private static final Path FILE = Released.path("keys.json");

  @Test
  void aReleasedKeyOpensWhatItDid() {
    Caller caller = new Keys(FILE).find("flk_0000abcd_sample").orElseThrow();

    assertThat(caller.principal()).isEqualTo("planner");
    assertThat(caller.verbs()).isEqualTo(Set.of(Verb.READ, Verb.LEASE, Verb.ADMIN));
    assertThat(caller.scope()).isEqualTo(new Scope(List.of("tasks/", "é/")));
  }

  /** Servers of two releases may share the file, and each refuses a field that it does not know. */
  @Test
  void anEditWritesItAsItWas(@TempDir Path folder) throws IOException {
    Path copy = Files.copy(FILE, folder.resolve("keys.json"));

    KeyFile.edit(copy, keys -> {});

    assertThat(copy).hasSameBinaryContentAs(FILE);
  }
}
