package io.fencelog.cli.leases;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import picocli.CommandLine;

class AcquireOptionsTest {
  private static AcquireTarget target(String line) {
    var acquire = CommandLine.populateCommand(new AcquireCommand(), line.split(" "));
    return acquire.options.target(acquire.resources);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          a --ttl 5s                   | {"resource":"a"}
          --any-of a,b --ttl 5s c      | {"anyOf":["a,b","c"]}
          a --unless-key result        | {"anyOf":["a"],"unlessKey":"result"}
          --all-of -- -a b             | {"allOf":["-a","b"]}
          a --shared --subtree         | {"resource":"a","shared":true,"subtree":true}
          --all-of a b --shared        | {"allOf":["a","b"],"shared":true}
          --any-of a b --subtree       | {"anyOf":["a","b"],"subtree":true}
          --handed-to ann --wait 5s    | {"handedTo":"ann"}
          """)
  void asksForWhatWasTyped(String line, String request) {
    assertThat(target(line).toJson()).hasToString(request);
  }

  @ParameterizedTest
  @CsvSource({
    "a b, give --any-of or --all-of",
    "a b --unless-key result, give --any-of or --all-of",
    "--any-of, the list of resources is empty",
    "--any-of --all-of a b, --all-of goes with neither",
    "--all-of a b --unless-key result, --all-of goes with neither",
    "--queue q --shared, take none of --shared",
    "--handed-to ann --path, take none of --shared",
    "--path, name the RESOURCE",
    "--handed-to ann a, the transfer has set them",
    "--handed-to ann --ttl 5s, the transfer has set them",
  })
  void refusesWhatItWouldHaveToGuessOrIgnore(String line, String message) {
    assertThatThrownBy(() -> target(line)).hasMessageContaining(message);
  }
}
