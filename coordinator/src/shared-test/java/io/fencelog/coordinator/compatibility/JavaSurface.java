package io.fencelog.coordinator.compatibility;

import static java.lang.reflect.Modifier.isAbstract;
import static java.lang.reflect.Modifier.isFinal;
import static java.lang.reflect.Modifier.isProtected;
import static java.lang.reflect.Modifier.isPublic;

import java.io.IOException;
import java.lang.reflect.Executable;
import java.lang.reflect.Field;
import java.lang.reflect.Member;
import java.lang.reflect.Method;
import java.lang.reflect.RecordComponent;
import java.net.URISyntaxException;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/**
 * States what a program's source and binaries may rely on in Java types, as facts for {@link
 * Released}.
 */
public final class JavaSurface {
  private JavaSurface() {}

  /** The facts about every public type in a class's package. */
  public static List<String> ofPackage(Class<?> member) throws Exception {
    var facts = new ArrayList<String>();
    for (Class<?> type : publicTypesBeside(member)) {
      facts.addAll(of(type));
    }
    return facts;
  }

  static List<Class<?>> publicTypesBeside(Class<?> member)
      throws IOException, URISyntaxException, ClassNotFoundException {
    Path source = Path.of(member.getProtectionDomain().getCodeSource().getLocation().toURI());
    String folder = member.getPackageName().replace('.', '/');
    var types = new ArrayList<Class<?>>();
    try (FileSystem jar = Files.isDirectory(source) ? null : FileSystems.newFileSystem(source);
        var files =
            Files.newDirectoryStream(
                jar == null ? source.resolve(folder) : jar.getPath(folder), "*.class")) {
      for (Path file : files) {
        String name = file.getFileName().toString().replaceFirst("\\.class$", "");
        types.add(
            Class.forName(member.getPackageName() + "." + name, false, member.getClassLoader()));
      }
    }
    types.removeIf(type -> !isReachable(type));
    return types;
  }

  static List<String> of(Class<?> type) throws IllegalAccessException {
    var facts = new ArrayList<String>();
    String name = type.getName();
    facts.add(type.toGenericString().replaceAll("(final|sealed) ", ""));
    if (!isFinal(type.getModifiers()) && !type.isSealed()) {
      Stream<Method> toImplement =
          Stream.of(type.getMethods()).filter(method -> isAbstract(method.getModifiers()));
      facts.add(
          name
              + " can be extended by implementing "
              + toImplement.map(Method::getName).sorted().toList());
    }
    if (type.isRecord()) {
      // A record pattern names every component, so it breaks when one is added.
      facts.add(
          name
              + " has exactly the components "
              + Stream.of(type.getRecordComponents()).map(RecordComponent::getName).toList());
    }
    for (Class<?> up = type; up != null && up != Object.class; up = up.getSuperclass()) {
      Stream.concat(
              Stream.of(up.getGenericInterfaces()), Stream.ofNullable(up.getGenericSuperclass()))
          .filter(above -> !above.equals(Object.class))
          .forEach(above -> facts.add(name + " is a " + above.getTypeName()));
    }
    facts.addAll(signatures(Stream.of(type.getDeclaredConstructors())));
    facts.addAll(signatures(Stream.of(type.getDeclaredMethods())));
    facts.addAll(voidMethodsWithoutOverloads(type));
    for (Field field : type.getDeclaredFields()) {
      if (isVisible(field)) {
        // The compiler copies a constant into its users.
        boolean constant = field.getType().isPrimitive() || field.getType() == String.class;
        facts.add(field.toGenericString() + (constant ? " = " + field.get(null) : ""));
      }
    }
    return facts;
  }

  static List<String> signatures(Stream<? extends Executable> members) {
    return members
        .filter(JavaSurface::isVisible)
        .map(member -> member.toGenericString().replaceAll("\\b(final|synchronized) ", ""))
        .toList();
  }

  /**
   * {@code executor.submit(lease::release)} stops compiling once {@code release} has an overload,
   * since the compiler can then no longer tell a Runnable from a Callable.
   */
  private static List<String> voidMethodsWithoutOverloads(Class<?> type) {
    List<Method> methods =
        Stream.of(type.getDeclaredMethods()).filter(JavaSurface::isVisible).toList();
    return methods.stream()
        .filter(method -> method.getParameterCount() == 0 && method.getReturnType() == void.class)
        .map(Method::getName)
        .filter(name -> methods.stream().filter(m -> m.getName().equals(name)).count() == 1)
        .map(name -> type.getName() + "." + name + " has no overload")
        .toList();
  }

  private static boolean isReachable(Class<?> type) {
    return type == null || (isPublic(type.getModifiers()) && isReachable(type.getEnclosingClass()));
  }

  private static boolean isVisible(Member member) {
    return !member.isSynthetic()
        && (isPublic(member.getModifiers()) || isProtected(member.getModifiers()));
  }
}
