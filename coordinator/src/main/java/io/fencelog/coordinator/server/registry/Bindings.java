package io.fencelog.coordinator.server.registry;

import io.fencelog.avro.Settings;
import io.fencelog.schemas.Namespace;
import io.fencelog.schemas.WireSchema;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Caches the schema bindings from the coordinator's state. The state cannot be read during a
 * rebalance, but a binding never changes, so the cached ones stay correct.
 */
public final class Bindings {
  private record Seen(Settings settings, Map<Integer, String> schemas, Subjects subjects) {}

  private final Namespace namespace;
  private final Supplier<Optional<Settings>> settings;
  private final Supplier<Map<Integer, String>> schemas;
  private @Nullable Seen seen;

  /** Each supplier gives nothing while the state cannot be read. */
  public Bindings(
      Namespace namespace,
      Supplier<Optional<Settings>> settings,
      Supplier<Map<Integer, String>> schemas) {
    this.namespace = namespace;
    this.settings = settings;
    this.schemas = schemas;
  }

  /** Looks at the state, and returns whether the registry has anything to answer with. */
  public synchronized boolean refresh() {
    Settings now = settings.get().orElse(null);
    Map<Integer, String> bound = schemas.get();
    if (now != null
        && WireSchema.ALL.stream().allMatch(schema -> bound.containsKey(schema.id(now)))
        && (seen == null || !seen.settings().equals(now) || !seen.schemas().equals(bound))) {
      seen = new Seen(now, Map.copyOf(bound), new Subjects(namespace, now, bound));
    }
    return seen != null;
  }

  synchronized Subjects subjects() {
    refresh();
    if (seen == null) {
      throw new Refusal(Refusal.NOT_READY, "The coordinator has not loaded its state yet.");
    }
    return seen.subjects();
  }
}
