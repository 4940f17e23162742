package io.fencelog.cli.leases;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.fencelog.cli.Json;
import io.fencelog.schemas.Protocol;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class LeaseFileTest {
  @Test
  void keepsItsLeaseAcrossAnEditor(@TempDir Path folder) throws IOException {
    Path path = folder.resolve("lease");
    LeaseFile saved =
        new LeaseFile(path, AcquireTarget.one("tâches/\"42\""), "t", Protocol.MAX_TOKEN, null)
            .save();

    Files.writeString(path, "\uFEFF" + Files.readString(path).replace("\n", "\r\n"));

    assertThat(LeaseFile.read(path)).contains(saved);
    assertThatThrownBy(() -> saved.member("other")).hasMessageContaining("not 'other'");
  }

  @Test
  void standsForThePickedResourceAlone(@TempDir Path folder) {
    var asking = new LeaseFile(folder.resolve("lease"), any("a", "b"), "t").save();
    assertThat(LeaseFile.read(asking.path())).contains(asking);
    assertThatThrownBy(() -> asking.member("a")).hasMessageContaining("no lease yet");

    asking.granted(new Json().with("token", 7L).with("resource", "b"));

    LeaseFile saved = LeaseFile.require(asking.path());
    assertThat(saved.member(null)).isEqualTo("b");
    saved.check(any("b", "c"));
    assertThatThrownBy(() -> saved.member("a")).hasMessageContaining("is for 'b', not 'a'");
    assertThatThrownBy(() -> saved.check(any("a", "c"))).hasMessageContaining("not any of");
  }

  @Test
  void keepsTheLongestSetAndMakesTheUserNameAMember(@TempDir Path folder) {
    List<String> names = IntStream.range(1_000, 2_000).mapToObj(n -> "\"".repeat(508) + n).toList();
    Path path = folder.resolve("lease");
    new LeaseFile(path, new AcquireTarget(AcquireTarget.Kind.ALL, names), "t", 7L, null).save();

    LeaseFile saved = LeaseFile.require(path);

    assertThat(saved.resources()).isEqualTo(names);
    assertThatThrownBy(() -> saved.member(null)).hasMessageContaining("name the RESOURCE");
    assertThatThrownBy(() -> LeaseOptions.requireWhole(saved, names.subList(0, 1)))
        .hasMessageContaining("is for all of");
  }

  @Test
  void isForTheSameNamesInAnyOrderOnTheSameConditions(@TempDir Path folder) throws IOException {
    String content =
        "{\"anyOf\":[\"a\",\"b\"],\"unlessKey\":\"result\",\"ticket\":\"t\",\"note\":1}";
    LeaseFile saved = LeaseFile.require(Files.writeString(folder.resolve("lease"), content));

    saved.check(any("b", "a"));
    assertThatThrownBy(
            () -> saved.check(new AcquireTarget(AcquireTarget.Kind.ANY, List.of("a", "b"))))
        .hasMessageContaining("use one file for each lease");
  }

  private static AcquireTarget any(String... names) {
    return new AcquireTarget(AcquireTarget.Kind.ANY, List.of(names), Map.of("unlessKey", "result"));
  }

  @Test
  void takesAnEmptyFileForNone(@TempDir Path folder) throws IOException {
    assertThat(LeaseFile.read(Files.createFile(folder.resolve("lease")))).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "my notes",
        "{\"name\":\"package\"}",
        "{\"resource\":\"r\",",
        "[",
        "17",
        "{\"resource\":\"r\",\"ticket\":\"t\"} and more",
        "{\"resource\":\"r\",\"ticket\":\"t\",\"token\":\"7\"}",
        "{\"allOf\":[\"a\",1],\"ticket\":\"t\"}",
        "{\"anyOf\":[\"a\"],\"ticket\":\"t\",\"token\":7}"
      })
  void refusesAFileOfAnotherKind(String content, @TempDir Path folder) throws IOException {
    Path path = Files.writeString(folder.resolve("notes"), content);

    assertThatThrownBy(() -> LeaseFile.read(path)).hasMessageContaining("not a lease file");
  }
}
