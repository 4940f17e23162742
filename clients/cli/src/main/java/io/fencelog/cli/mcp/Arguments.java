package io.fencelog.cli.mcp;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A call's arguments, which the SDK has checked against the tool's schema. */
record Arguments(Map<String, Object> given) {
  String resource() {
    return requireNonNull(text("resource"));
  }

  String key() {
    return requireNonNullElse(text("key"), "");
  }

  @Nullable String text(String name) {
    return (String) given.get(name);
  }

  @Nullable Number number(String name) {
    return (Number) given.get(name);
  }

  @Nullable List<String> names(String name) {
    return given.get(name) instanceof List<?> list
        ? list.stream().map(String.class::cast).toList()
        : null;
  }
}
