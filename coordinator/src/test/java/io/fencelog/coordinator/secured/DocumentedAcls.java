package io.fencelog.coordinator.secured;

import io.fencelog.schemas.Namespace;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;
import org.apache.kafka.common.acl.AccessControlEntry;
import org.apache.kafka.common.acl.AclBinding;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.acl.AclPermissionType;
import org.apache.kafka.common.resource.PatternType;
import org.apache.kafka.common.resource.ResourcePattern;
import org.apache.kafka.common.resource.ResourceType;

/** The manual's table of ACLs. Each role is a Kafka user of the same name. */
final class DocumentedAcls {
  private static final Path PAGE = Path.of("..", "docs", "security.md");

  private DocumentedAcls() {}

  static List<AclBinding> of(Namespace namespace) throws IOException {
    return Files.readAllLines(PAGE).stream()
        .dropWhile(line -> !line.startsWith("| Role |"))
        .skip(2)
        .takeWhile(line -> line.startsWith("|"))
        .flatMap(line -> row(namespace, line.split("\\s*\\|\\s*", -1)))
        .toList();
  }

  private static Stream<AclBinding> row(Namespace namespace, String[] cells) {
    String name = cells[3].replace("`", "").replace("NS", namespace.name());
    var resource =
        new ResourcePattern(
            ResourceType.valueOf(constant(cells[2])),
            name.replace("*", ""),
            name.endsWith("*") ? PatternType.PREFIXED : PatternType.LITERAL);
    return Arrays.stream(cells[4].split(", ", -1))
        .map(it -> AclOperation.valueOf(constant(it)))
        .map(it -> new AccessControlEntry("User:" + cells[1], "*", it, AclPermissionType.ALLOW))
        .map(entry -> new AclBinding(resource, entry));
  }

  /** Turns {@code DescribeConfigs} into {@code DESCRIBE_CONFIGS}. */
  static String constant(String name) {
    return name.replaceAll("(?<=[a-z])(?=[A-Z])", "_").toUpperCase(Locale.ROOT);
  }
}
