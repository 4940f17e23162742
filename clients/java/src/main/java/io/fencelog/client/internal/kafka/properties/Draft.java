package io.fencelog.client.internal.kafka.properties;

import io.fencelog.client.FencelogException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.BiConsumer;
import java.util.regex.Pattern;
import org.apache.kafka.common.config.types.Password;
import org.jspecify.annotations.Nullable;

/** Properties that are being prepared, and what has been found wrong with them so far. */
final class Draft {
  /** Any other name is never printed: it may be the rest of a secret whose line was wrapped. */
  private static final Pattern PRINTABLE_NAME = Pattern.compile("[a-zA-Z]+(\\.[a-zA-Z0-9]+)+|acks");

  private final Map<String, Object> values;
  private final Map<String, String> writtenAs = new HashMap<>();
  private final Map<String, String> warnings = new TreeMap<>();

  Draft(Map<String, ?> given) {
    values = new HashMap<>(given);
    for (String name : names()) {
      PasteMistake.in(text(name)).ifPresent(mistake -> warn(name, mistake));
    }
  }

  List<String> names() {
    return values.keySet().stream().filter(this::has).sorted().toList();
  }

  boolean has(String name) {
    return values.get(name) != null;
  }

  @Nullable Object value(String name) {
    return values.get(name);
  }

  /** A value without the space around it, or the empty text if it is not set. */
  String text(String name) {
    Object value = values.getOrDefault(name, "");
    return value == null
        ? ""
        : (value instanceof Password secret ? secret.value() : value.toString()).strip();
  }

  void put(String name, Object value) {
    values.put(name, value);
  }

  /** Sets a property in place of another, under whose name any problem is then reported. */
  void replace(String written, String name, Object value) {
    values.remove(written);
    values.put(name, value);
    writtenAs.put(name, written);
  }

  void remove(String name) {
    values.remove(name);
  }

  boolean usesSasl() {
    return text("security.protocol").matches("(?i)SASL_.*");
  }

  boolean usesTls() {
    return text("security.protocol").matches("(?i)(SASL_)?SSL");
  }

  /** Only the first warning about a property is kept. */
  void warn(String name, String reason) {
    String written = writtenAs.getOrDefault(name, name);
    if (PRINTABLE_NAME.matcher(written).matches()) {
      warnings.putIfAbsent(written, written + " " + reason);
    }
  }

  /** The error for a value. A mistake in it is the likelier cause, so that comes first. */
  FencelogException badValue(String name, String reason) {
    Optional<String> mistake =
        reason.endsWith(KafkaProperties.NOT_ON_CLASS_PATH)
            ? Optional.empty()
            : PasteMistake.in(text(name));
    return failure(name, mistake.orElse(reason));
  }

  /** The error for a property. It has no cause, because Kafka's own messages quote values. */
  FencelogException failure(String name, String reason) {
    return new FencelogException(writtenAs.getOrDefault(name, name) + " " + reason);
  }

  Map<String, Object> finish(BiConsumer<String, String> listener) {
    warnings.forEach(listener);
    return values;
  }
}
