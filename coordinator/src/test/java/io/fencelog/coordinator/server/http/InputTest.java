package io.fencelog.coordinator.server.http;

import static io.fencelog.coordinator.testing.Http.json;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_16;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import com.fasterxml.jackson.databind.JsonNode;
import io.fencelog.avro.Command;
import io.fencelog.client.internal.http.CommandRoute;
import io.fencelog.coordinator.server.http.api.CommandInput;
import io.fencelog.coordinator.testing.Http;
import java.io.ByteArrayInputStream;
import java.io.InputStream;
import java.io.SequenceInputStream;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class InputTest {
  private static Command write(InputStream body) {
    return CommandInput.command(
        CommandRoute.WRITE, JsonBody.read(body, CommandInput.fields(CommandRoute.WRITE)));
  }

  private static Command write(byte[] body) {
    return write(new ByteArrayInputStream(body));
  }

  private static Command write(String template) {
    return write(json(template).getBytes(UTF_8));
  }

  private static JsonNode problem(ThrowingCallable call) {
    return Http.parse(catchThrowableOfType(Problem.class, call).body().toString());
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          'token':1,'value':'v','expectedversion':1       | expectedversion | unknown field
          'token':1,'value':'v','expectedVersion':null    | expectedVersion | is null
          'token':1,'value':'v','expectedVersion':-1      | expectedVersion | from 0 to
          'token':1,'value':'v','token':2                 | token           | twice
          'key':null,'key':'k'                            | key             | twice
          'token':'1','value':'v'                         | token           | without quotes
          'token':1.5,'value':'v'                         | token           | whole number
          'token':true,'value':'v'                        | token           | whole number
          'token':0,'value':'v'                           | token           | from 1 to
          'token':9007199254740991,'value':'v'            | token           | from 1 to
          'token':18446744073709551617,'value':'v'        | token           | from 1 to
          'token':1e999999999,'value':'v'                 | token           | from 1 to
          'token':1e99999999999,'value':'v'               | token           | token
          'token':NaN,'value':'v'                         | token           | not valid JSON
          'value':'v'                                     | token           | required
          'token':1                                       | value           | either
          'token':1,'value':'v','valueBase64':''          | value           | either
          'token':1,'value':{'a':1}                       | value           | as a string
          'token':1,'value':7                             | value           | must be a string
          'token':1,'value':'\\ud800'                     | value           | surrogate
          'token':1,'valueBase64':'a b'                   | valueBase64     | Base64
          'token':1,'value':'v','key':'a\\tb'             | key             | control characters
          'token':1,'value':'v','key':'\\udc00'           | key             | UTF-8
          'token':1,'value':'v','holder':''               | holder          | empty
          """)
  void aBadFieldIsNamed(String rest, String field, String detail) {
    JsonNode problem = problem(() -> write("{'resource':'r'," + rest + "}"));
    assertThat(problem.path("status").asInt()).isEqualTo(400);
    assertThat(problem.path("field").asText()).isEqualTo(field);
    assertThat(problem.path("detail").asText()).contains(detail).doesNotContain("`");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          ``                  | a JSON object
          []                  | a JSON object
          resource=r          | not valid JSON at line 1
          {resource:r}        | not valid JSON at line 1
          {'resource':'r',}   | not valid JSON at line 1
          {'resource':'r'     | not valid JSON at line 1
          {'resource':'r'} {} | goes on after
          """)
  void aBodyMustBeOneObject(String body, String detail) {
    assertThat(problem(() -> write(body)).path("detail").asText()).contains(detail);
  }

  @Test
  void whatEditorsAndOtherLanguagesAddIsAccepted() {
    Command command =
        write(
            "\ufeff{\r\n'resource':'r',\r\n'token':7.0,'key':null,'valueBase64':'AP8N\\nCg==\\n'}\r\n");
    assertThat(command.getToken()).isEqualTo(7);
    assertThat(command.getKey()).isNull();
    assertThat(command.getValue()).isEqualTo(ByteBuffer.wrap(new byte[] {0, -1, 13, 10}));
  }

  @Test
  void otherEncodingsAreRefusedAndNotGuessedAt() {
    String body = json("{'resource':'é','token':1,'value':''}");
    for (var charset : List.of(ISO_8859_1, UTF_16)) {
      assertThat(problem(() -> write(body.getBytes(charset))).path("detail").asText())
          .contains("UTF-8");
    }
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      value = {"{'value':|[|400", "{'value':'|x|413", "{'token':|1|413", "{'|x|413", "{|` `|413"})
  void aBodyWithoutEndIsRefusedEarly(String start, char filler, int status) {
    var endless =
        new InputStream() {
          @Override
          public int read() {
            return filler;
          }

          @Override
          public int read(byte[] bytes, int offset, int length) {
            Arrays.fill(bytes, offset, offset + length, (byte) filler);
            return length;
          }
        };
    var body =
        new SequenceInputStream(new ByteArrayInputStream(json(start).getBytes(UTF_8)), endless);
    assertThat(problem(() -> write(body)).path("status").asInt()).isEqualTo(status);
  }

  @Test
  void noDamageToABodyCausesAnythingButAProblem() {
    byte[] sound =
        json("{'resource':'r','token':12e0,'value':'\\u00e9é','key':null}").getBytes(UTF_8);
    var random = new Random(1);
    for (int i = 0; i < 5_000; i++) {
      byte[] body = sound.clone();
      body[random.nextInt(body.length)] = (byte) random.nextInt(256);
      body[random.nextInt(body.length)] = sound[random.nextInt(sound.length)];
      try {
        assertThat(write(body).getValue()).isNotNull();
      } catch (Problem refusal) {
        assertThat(refusal.body().toString()).startsWith("{\"status\":400,");
      }
    }
  }

  private static Command acquire(String template) {
    var body = new ByteArrayInputStream(json(template).getBytes(UTF_8));
    return CommandInput.command(
        CommandRoute.ACQUIRE, JsonBody.read(body, CommandInput.fields(CommandRoute.ACQUIRE)));
  }

  @Test
  void aFlagThatIsFalseIsLeftOutAndOnlyTrueOrFalseWillDo() {
    for (String subject : List.of("'resource':'r'", "'allOf':['r']", "'queue':'q'")) {
      assertThat(acquire("{" + subject + ",'shared':false,'subtree':null}"))
          .isEqualTo(acquire("{" + subject + "}"));
    }
    assertThat(acquire("{'resource':'r','unlessKey':'k','subtree':true}").getSubtree()).isTrue();
    assertThat(problem(() -> acquire("{'queue':'q','shared':true}")).path("detail").asText())
        .isEqualTo("shared cannot be given with queue");
    assertThat(problem(() -> acquire("{'resource':'r','subtree':'true'}")).path("detail").asText())
        .isEqualTo("subtree must be true or false");
  }

  @Test
  void aQueryIsReadAsStrictly() {
    List<String> known = List.of("resource", "limit");
    assertThat(Input.query("resource=%C3%A9+é%2B&", known).name("resource")).isEqualTo("é é+");
    for (String query : List.of("resource=%E9", "resource=%", "resource=a&resource=b")) {
      assertThat(problem(() -> Input.query(query, known)).path("field").asText())
          .isEqualTo("resource");
    }
    assertThat(problem(() -> Input.query("limt=1", known)).path("field").asText())
        .isEqualTo("limt");
    assertThat(
            problem(() -> Input.query("limit=1.5", known).number("limit", 1, 9))
                .path("field")
                .asText())
        .isEqualTo("limit");
  }
}
