package io.fencelog.coordinator.rules;

import static java.util.stream.Collectors.toUnmodifiableMap;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.StreamReadConstraints;
import io.fencelog.avro.Request;
import io.fencelog.schemas.Codec;
import io.fencelog.schemas.MalformedException;
import io.fencelog.schemas.WireSchema;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.apache.avro.Schema;
import org.apache.avro.SchemaNormalization;
import org.jspecify.annotations.Nullable;

/**
 * A schema that may be bound: one with nothing in it that a shipped schema lacks. Avro would drop
 * an unknown field without a word, and it might be a guard.
 */
public final class KnownSchema {
  private static final int MAX_CHARS = 64 * 1024;
  private static final JsonFactory SHALLOW_JSON =
      JsonFactory.builder()
          .streamReadConstraints(StreamReadConstraints.builder().maxNestingDepth(48).build())
          .build();
  private static final Map<String, KnownSchema> SHIPPED =
      WireSchema.ALL.stream()
          .map(WireSchema::text)
          .collect(toUnmodifiableMap(text -> text, text -> new KnownSchema(text, parse(text))));

  private final String text;
  private final Schema schema;
  private final String canonical;
  private final @Nullable Codec<Request> requests;

  private KnownSchema(String text, Schema schema) {
    this.text = text;
    this.schema = schema;
    this.canonical = SchemaNormalization.toParsingForm(schema);
    this.requests =
        misfitAsRequest(schema) == null ? WireSchema.REQUEST.codec().writtenWith(schema) : null;
  }

  /**
   * Checks a schema's text.
   *
   * @throws MalformedException saying why it may not be bound
   */
  public static KnownSchema of(String text) {
    KnownSchema shipped = SHIPPED.get(text);
    if (shipped != null) {
      return shipped;
    }
    Schema schema = parse(text);
    if (SHIPPED.values().stream().allMatch(own -> misfit(schema, own.schema, "") != null)) {
      throw new MalformedException(String.valueOf(misfitAsRequest(schema)));
    }
    return new KnownSchema(text, schema);
  }

  public String text() {
    return text;
  }

  /** The way to read requests written with this schema, if it is a request's. */
  @Nullable Codec<Request> requests() {
    return requests;
  }

  /** Comments, layout and defaults make no difference to the bytes, and so none here. */
  boolean sameAs(KnownSchema other) {
    return canonical.equals(other.canonical);
  }

  boolean is(WireSchema<?> wire) {
    return sameAs(of(wire.text()));
  }

  private static Schema parse(String text) {
    if (text.length() > MAX_CHARS) {
      throw new MalformedException("it is longer than " + MAX_CHARS + " characters");
    }
    try (var json = SHALLOW_JSON.createParser(text)) {
      json.nextToken();
      json.skipChildren(); // Fails on deep nesting, before Avro's parser would run out of stack.
      return new Schema.Parser().setValidateDefaults(false).parse(text);
    } catch (IOException | RuntimeException e) {
      throw new MalformedException("it is not an Avro schema");
    }
  }

  private static @Nullable String misfitAsRequest(Schema schema) {
    return misfit(schema, Request.getClassSchema(), "Request");
  }

  /** Follows our schema, which is finite, so a recursive one comes to a misfit. */
  private static @Nullable String misfit(Schema theirs, Schema ours, String path) {
    for (Schema branch : branches(theirs)) {
      Schema match =
          branches(ours).stream()
              .filter(own -> own.getType() == branch.getType())
              .filter(own -> own.getFullName().equals(branch.getFullName()))
              .findFirst()
              .orElse(null);
      String misfit = match == null ? path + " has another type" : inside(branch, match, path);
      if (misfit != null) {
        return misfit;
      }
    }
    return null;
  }

  private static @Nullable String inside(Schema theirs, Schema ours, String path) {
    return switch (ours.getType()) {
      case ARRAY -> misfit(theirs.getElementType(), ours.getElementType(), path);
      case ENUM ->
          ours.getEnumSymbols().containsAll(theirs.getEnumSymbols())
              ? null
              : path + " has an unknown symbol";
      case RECORD -> fields(theirs, ours, path);
      default -> null;
    };
  }

  private static @Nullable String fields(Schema theirs, Schema ours, String path) {
    for (Schema.Field field : theirs.getFields()) {
      Schema.Field own = ours.getField(field.name());
      String name = path + "." + field.name().substring(0, Math.min(64, field.name().length()));
      String misfit =
          own == null ? name + " is unknown" : misfit(field.schema(), own.schema(), name);
      if (misfit != null) {
        return misfit;
      }
    }
    return ours.getFields().stream()
        .filter(own -> !own.hasDefaultValue() && theirs.getField(own.name()) == null)
        .map(own -> path + "." + own.name() + " is missing")
        .findFirst()
        .orElse(null);
  }

  private static List<Schema> branches(Schema schema) {
    return schema.isUnion() ? schema.getTypes() : List.of(schema);
  }
}
