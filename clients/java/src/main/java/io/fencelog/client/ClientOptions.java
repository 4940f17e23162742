package io.fencelog.client;

import io.fencelog.client.internal.Call;
import io.fencelog.client.internal.ClientTransport;
import io.fencelog.client.internal.Refusals;
import io.fencelog.client.internal.http.HttpApi;
import io.fencelog.client.internal.http.HttpTransport;
import io.fencelog.client.internal.http.Servers;
import io.fencelog.schemas.Namespace;
import java.io.IOException;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;

/** The properties that {@link Fencelog#connect(Map)} takes, checked. */
record ClientOptions(Namespace namespace, Call call, Duration connectTimeout) {
  private static final String NAMESPACE = "fencelog.namespace";
  private static final String PRINCIPAL = "fencelog.principal";
  private static final String TIMEOUT = "fencelog.timeout.ms";
  private static final String CONNECT_TIMEOUT = "fencelog.connect.timeout.ms";
  static final String URL = "fencelog.url";
  static final String KEY = "fencelog.key";
  private static final String CA_FILE = "fencelog.ca.file";

  static final List<String> KAFKA_NAMES = List.of(NAMESPACE, PRINCIPAL, TIMEOUT, CONNECT_TIMEOUT);
  static final List<String> HTTP_NAMES = List.of(URL, KEY, CA_FILE, TIMEOUT, CONNECT_TIMEOUT);

  static ClientOptions from(Map<String, ?> properties) {
    for (String name : properties.keySet()) {
      if (properties.containsKey(URL)) {
        if (!HTTP_NAMES.contains(name)) {
          throw new IllegalArgumentException(
              "%s cannot be given with %s; the properties for HTTP are %s"
                  .formatted(Refusals.quote(name), URL, HTTP_NAMES));
        }
        continue;
      }
      // A misspelt namespace property would quietly put leases in the default namespace.
      if (name.startsWith("fencelog.") && !KAFKA_NAMES.contains(name)) {
        throw new IllegalArgumentException(
            "unknown property "
                + Refusals.quote(name)
                + "; the client's own are "
                + KAFKA_NAMES
                + ", or for HTTP "
                + HTTP_NAMES);
      }
    }
    return new ClientOptions(
        new Namespace(text(properties, NAMESPACE, Namespace.DEFAULT.name())),
        new Call(text(properties, PRINCIPAL, ""), false, null, millis(properties, TIMEOUT, 30_000)),
        millis(properties, CONNECT_TIMEOUT, 10_000));
  }

  /** The transport for properties that have a URL. */
  ClientTransport httpTransport(Map<String, ?> properties) {
    String caFile = text(properties, CA_FILE, "");
    try {
      var servers =
          new Servers(
              text(properties, URL, ""),
              text(properties, KEY, ""),
              caFile.isEmpty() ? null : Servers.trusting(Path.of(caFile)));
      return new HttpTransport(new HttpApi(servers, connectTimeout), true);
    } catch (IOException | GeneralSecurityException e) {
      throw new IllegalArgumentException(
          CA_FILE + " must name a readable file of certificates in PEM: " + e, e);
    }
  }

  /** Includes the defaults behind the properties, and values that are not strings. */
  static Map<String, Object> flatten(Properties properties) {
    var map = new HashMap<String, Object>();
    properties.stringPropertyNames().forEach(name -> map.put(name, properties.getProperty(name)));
    properties.forEach((name, value) -> map.put(name.toString(), value));
    // Properties.load keeps a file's byte order mark, as part of the first name.
    var clean = new HashMap<String, Object>();
    map.forEach(
        (name, value) -> clean.put(name.replaceFirst("^(\uFEFF|\u00EF\u00BB\u00BF)", ""), value));
    return clean;
  }

  private static String text(Map<String, ?> properties, String name, String fallback) {
    Object value = properties.get(name);
    return value == null ? fallback : value.toString().strip();
  }

  private static Duration millis(Map<String, ?> properties, String name, long fallback) {
    String text = text(properties, name, Long.toString(fallback));
    long most = Call.MAX_TIMEOUT.toMillis();
    long millis = text.matches("\\d{1,9}") ? Long.parseLong(text) : 0;
    if (millis < 1 || millis > most) {
      throw new IllegalArgumentException(
          name + " must be from 1 to " + most + " milliseconds, but is " + Refusals.quote(text));
    }
    return Duration.ofMillis(millis);
  }
}
