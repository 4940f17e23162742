package io.fencelog.coordinator.server.access;

import static org.assertj.core.api.Assertions.assertThat;

import io.fencelog.coordinator.compatibility.Released;
import io.fencelog.schemas.Namespace;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class KeyFileCompatibilityTest {
  private static final Path FILE = Released.path("keys.json");

  @Test
  void aReleasedKeyOpensWhatItDid() {
    Caller caller = new Keys(FILE).find("flk_0000abcd_sample").orElseThrow();

    assertThat(caller.principal()).isEqualTo("planner");
    assertThat(caller.verbs()).isEqualTo(Set.of(Verb.READ, Verb.LEASE, Verb.ADMIN));
    assertThat(caller.scope()).isEqualTo(new Scope(List.of("tasks/", "é/")));
  }

  @Test
  void aKeyWithNamespacesOpensThoseAlone() {
    Caller caller =
        new Keys(Released.path("0.2.0/keys.json")).find("flk_0000abcd_sample").orElseThrow();

    assertThat(caller.verbs()).isEqualTo(Set.of(Verb.READ, Verb.PURGE));
    assertThat(
            Stream.of("fencelog", "agents", "staging")
                .filter(name -> caller.mayUse(new Namespace(name), Namespace.DEFAULT)))
        .containsExactly("agents", "staging");
  }

  /** Servers of two releases may share the file, and each refuses a field that it does not know. */
  @ParameterizedTest
  @ValueSource(strings = {"keys.json", "0.2.0/keys.json"})
  void anEditWritesItAsItWas(String name, @TempDir Path folder) throws IOException {
    Path copy = Files.copy(Released.path(name), folder.resolve("keys.json"));

    KeyFile.edit(copy, keys -> {});

    assertThat(copy).hasSameBinaryContentAs(Released.path(name));
  }
}
