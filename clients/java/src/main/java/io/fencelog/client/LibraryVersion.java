package io.fencelog.client;

import java.io.IOException;
import java.net.URL;
import java.util.Arrays;
import java.util.Properties;
import java.util.regex.Pattern;
import org.apache.avro.Schema;
import org.apache.kafka.common.KafkaException;

/**
 * A library whose version the application chooses, often through a framework. One that is too old
 * is refused at the start, because it might otherwise fail in the middle of a lease.
 *
 * @param version the one on the class path, or empty if its jar does not say
 * @param hasNewClass whether it has a class that the oldest supported version added. That outweighs
 *     the version, since a fat jar keeps one version file for all its copies of a library
 */
record LibraryVersion(
    String artifact, String version, int oldestMajor, int oldestMinor, boolean hasNewClass) {
  private static final Pattern VERSION = Pattern.compile("(\\d{1,9})\\.(\\d{1,9})");

  static LibraryVersion avro() {
    String version = versionOf(Schema.class, "META-INF/maven/org.apache.avro/avro/pom.properties");
    boolean hasNewClass = Schema.class.getResource("util/MapEntry.class") != null;
    return new LibraryVersion("org.apache.avro:avro", version, 1, 11, hasNewClass);
  }

  static LibraryVersion kafkaClients() {
    return kafkaClients(
        versionOf(KafkaException.class, "kafka/kafka-version.properties"),
        KafkaException.class.getResource("errors/StaleMemberEpochException.class") != null);
  }

  static LibraryVersion kafkaClients(String version, boolean hasNewClass) {
    // Confluent's builds of Kafka 3.6 are numbered 7.6.
    int major = version.endsWith("-ccs") || version.endsWith("-ce") ? 7 : 3;
    return new LibraryVersion("org.apache.kafka:kafka-clients", version, major, 6, hasNewClass);
  }

  /**
   * Reads the version from the jar that a class came from. A search of the whole class path could
   * find an old copy of the library that the application has hidden by shading.
   */
  private static String versionOf(Class<?> member, String file) {
    URL location = member.getResource(member.getSimpleName() + ".class");
    String root = member.getPackageName().replaceAll("[^.]+\\.?", "../");
    try (var in = new URL(location, root + file).openStream()) {
      var properties = new Properties();
      properties.load(in);
      return properties.getProperty("version", "");
    } catch (IOException repackaged) {
      return "";
    }
  }

  /** Throws if the version is known to be too old. */
  void requireSupported() {
    var number = VERSION.matcher(version);
    if (hasNewClass || !number.lookingAt()) {
      return;
    }
    int[] found = {Integer.parseInt(number.group(1)), Integer.parseInt(number.group(2))};
    if (Arrays.compare(found, new int[] {oldestMajor, oldestMinor}) < 0) {
      throw new FencelogException(
          "Fencelog needs %s %s.%s or later, but the class path has %s; raise that dependency's version"
              .formatted(artifact, oldestMajor, oldestMinor, version));
    }
  }
}
