package io.fencelog.coordinator.compatibility;

import static java.lang.reflect.Modifier.isAbstract;
import static java.lang.reflect.Modifier.isFinal;
import static java.lang.reflect.Modifier.isProtected;
import static java.lang.reflect.Modifier.isPublic;

import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import io.fencelog.avro.Request;
import io.fencelog.client.Fencelog;
import io.fencelog.schemas.Namespace;
import io.fencelog.schemas.Protocol;
import io.fencelog.schemas.RegistryException;
import io.fencelog.schemas.WireDeserializer;
import io.fencelog.schemas.WireSerde;
import io.fencelog.schemas.WireSerializer;
import java.lang.reflect.Executable;
import java.lang.reflect.Field;
import java.lang.reflect.Member;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.apache.avro.specific.SpecificRecord;
import org.junit.jupiter.api.Test;

/** A program that was compiled against a release must still compile and link. */
class JavaCompatibilityTest {
  private final List<String> facts = new ArrayList<>();

  @Test
  void theClient() throws Exception {
    for (Class<?> type : publicTypesBeside(Fencelog.class)) {
      describe(type);
    }
    Released.assertStillTrue("java-client.txt", facts);
  }

  @Test
  void theSchemas() throws Exception {
    for (Class<?> type :
        List.of(
            Namespace.class,
            Protocol.class,
            RegistryException.class,
            WireDeserializer.class,
            WireSerde.class,
            WireSerializer.class)) {
      describe(type);
    }
    for (Class<?> type : publicTypesBeside(Request.class)) {
      if (SpecificRecord.class.isAssignableFrom(type)) {
        // The rest is Avro's own, or changes with each new field.
        add(type.getConstructor());
        Stream.of(type.getDeclaredMethods())
            .filter(method -> method.getName().matches("[gs]et(?!Schema|Specific|..coder).+"))
            .forEach(this::add);
      } else if (type.isEnum()) {
        Stream.of(type.getEnumConstants())
            .forEach(value -> facts.add(type.getName() + "." + value));
      }
    }
    Released.assertStillTrue("java-schemas.txt", facts);
  }

  private static List<Class<?>> publicTypesBeside(Class<?> member) {
    return new ClassFileImporter()
            .withImportOption(ImportOption.Predefined.DO_NOT_INCLUDE_TESTS)
            .importPackagesOf(member)
            .stream()
            .filter(type -> type.getPackageName().equals(member.getPackageName()))
            .<Class<?>>map(JavaClass::reflect)
            .filter(type -> isPublic(type.getModifiers()))
            .toList();
  }

  private void describe(Class<?> type) throws IllegalAccessException {
    String name = type.getName();
    facts.add(type.toGenericString().replace("final ", ""));
    if (!isFinal(type.getModifiers())) {
      Stream<Method> methods = Stream.of(type.getMethods());
      facts.add(
          name
              + " can be extended by implementing "
              + methods
                  .filter(m -> isAbstract(m.getModifiers()))
                  .map(Method::getName)
                  .sorted()
                  .toList());
    }
    for (Class<?> up = type; up != null && up != Object.class; up = up.getSuperclass()) {
      Stream.concat(
              Stream.of(up.getGenericInterfaces()), Stream.ofNullable(up.getGenericSuperclass()))
          .filter(above -> !above.equals(Object.class))
          .forEach(above -> facts.add(name + " is a " + above.getTypeName()));
    }
    Stream.of(type.getDeclaredConstructors()).forEach(this::add);
    Stream.of(type.getDeclaredMethods()).forEach(this::add);
    for (Field field : type.getDeclaredFields()) {
      if (isVisible(field)) {
        // The compiler copies a constant into its users.
        boolean constant = field.getType().isPrimitive() || field.getType() == String.class;
        facts.add(field.toGenericString() + (constant ? " = " + field.get(null) : ""));
      }
    }
  }

  private void add(Executable member) {
    if (isVisible(member)) {
      facts.add(member.toGenericString().replaceAll("\\b(final|synchronized) ", ""));
    }
  }

  private static boolean isVisible(Member member) {
    return !member.isSynthetic()
        && (isPublic(member.getModifiers()) || isProtected(member.getModifiers()));
  }
}
