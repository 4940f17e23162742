package io.fencelog.coordinator.compatibility;

import static org.assertj.core.api.Assertions.assertThat;

import io.fencelog.avro.Request;
import io.fencelog.client.Fencelog;
import io.fencelog.schemas.Namespace;
import io.fencelog.schemas.Protocol;
import io.fencelog.schemas.RegistryException;
import io.fencelog.schemas.WireDeserializer;
import io.fencelog.schemas.WireSerde;
import io.fencelog.schemas.WireSerializer;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.apache.avro.specific.SpecificRecord;
import org.junit.jupiter.api.Test;

/** A program that was compiled against a release must still compile and link. */
class JavaCompatibilityTest {
  @Test
  void theClient() throws Exception {
    List<String> facts = JavaSurface.ofPackage(Fencelog.class);
    List<String> internal = facts.stream().filter(fact -> fact.contains(".internal.")).toList();
    assertThat(internal)
        .as("the members that name an internal type, which the Javadoc must hide")
        .map(fact -> fact.replaceFirst("\\(.*", ""))
        .containsExactlyInAnyOrder(
            "public io.fencelog.client.BusyException", "public io.fencelog.client.Fencelog");
    facts.removeAll(internal);
    Released.assertStillTrue("java-client.txt", facts);
  }

  @Test
  void theSchemas() throws Exception {
    var facts = new ArrayList<String>();
    for (Class<?> type :
        List.of(
            Namespace.class,
            Protocol.class,
            RegistryException.class,
            WireDeserializer.class,
            WireSerde.class,
            WireSerializer.class)) {
      facts.addAll(JavaSurface.of(type));
    }
    for (Class<?> type : JavaSurface.publicTypesBeside(Request.class)) {
      if (SpecificRecord.class.isAssignableFrom(type)) {
        // The rest is Avro's own, or changes with each new field.
        facts.addAll(JavaSurface.signatures(Stream.of(type.getConstructor())));
        facts.addAll(
            JavaSurface.signatures(
                Stream.of(type.getDeclaredMethods())
                    .filter(
                        method ->
                            method.getName().matches("[gs]et(?!Schema|Specific|..coder).+"))));
      } else if (type.isEnum()) {
        Stream.of(type.getEnumConstants())
            .forEach(value -> facts.add(type.getName() + "." + value));
      }
    }
    Released.assertStillTrue("java-schemas.txt", facts);
  }
}
