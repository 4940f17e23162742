package io.fencelog.client.internal.http;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.SECONDS;

import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.net.URISyntaxException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.Certificate;
import java.security.cert.CertificateException;
import java.security.cert.CertificateFactory;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLSocketFactory;
import javax.net.ssl.TrustManagerFactory;
import org.jspecify.annotations.Nullable;

/**
 * The servers of one namespace, and the one that is in use. All calls stay with that one until a
 * call finds it dead, silent or stopping, and then all move to the next. They also move from a
 * standby to the active instance, which is looked for in the background. Thread-safe.
 */
public final class Servers {
  private static final long BETWEEN_SEARCHES = SECONDS.toNanos(5);

  private final AtomicLong nextSearch = new AtomicLong(System.nanoTime());
  private final List<Server> all;
  private final AtomicReference<Server> current;

  /**
   * Checks the arguments, and connects to nothing yet.
   *
   * @param urls one or more, separated by commas. One without a scheme is taken as http
   * @param apiKey empty for none
   * @param trust from {@link #trusting}, or null for the JVM's certificate authorities
   * @throws IllegalArgumentException if a URL or the key is malformed. The message repeats neither,
   *     since they may hold a secret
   */
  public Servers(String urls, String apiKey, @Nullable SSLSocketFactory trust) {
    String key = apiKey.strip();
    if (!key.matches("[!-~]*")) {
      throw new IllegalArgumentException(
          "the API key has spaces or other characters that no key has");
    }
    var servers = new ArrayList<Server>();
    for (String url : urls.split(",", -1)) {
      servers.add(new Server(checked(url.strip()), key, trust));
    }
    all = List.copyOf(servers);
    current = new AtomicReference<>(all.get(0));
  }

  /** Trusts only the certificate authorities in a PEM file. */
  public static SSLSocketFactory trusting(Path caFile)
      throws IOException, GeneralSecurityException {
    try (InputStream in = Files.newInputStream(caFile)) {
      KeyStore store = KeyStore.getInstance(KeyStore.getDefaultType());
      store.load(null, null);
      for (Certificate each : CertificateFactory.getInstance("X.509").generateCertificates(in)) {
        store.setCertificateEntry("ca" + store.size(), each);
      }
      if (store.size() == 0) {
        throw new CertificateException("the file has no certificate");
      }
      var trust = TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
      trust.init(store);
      SSLContext context = SSLContext.getInstance("TLS");
      context.init(null, trust.getTrustManagers(), null);
      return context.getSocketFactory();
    }
  }

  /** The URL of the server in use. */
  public String url() {
    return current().url;
  }

  /** The URLs of all servers, in the order given. */
  public List<String> urls() {
    return all.stream().map(server -> server.url).toList();
  }

  int size() {
    return all.size();
  }

  Server current() {
    return requireNonNull(current.get());
  }

  /** Looks for the active instance now and then, for as long as a standby answers. */
  void answeredBy(Server server) {
    long due = nextSearch.get();
    long now = System.nanoTime();
    if (server.isStandby()
        && now - due >= 0
        && nextSearch.compareAndSet(due, now + BETWEEN_SEARCHES)) {
      for (Server other : all) {
        if (!other.equals(server)) {
          Server.inBackground(
              () -> {
                if ("active".equals(other.askRole())) {
                  current.compareAndSet(server, other);
                }
              });
        }
      }
    }
  }

  /** Moves on from a server, unless another call has done so already. */
  void leave(Server failed) {
    current.compareAndSet(failed, all.get((all.indexOf(failed) + 1) % all.size()));
  }

  void stayWith(Server working) {
    current.set(working);
  }

  private static String checked(String text) {
    try {
      var uri = new URI(text.contains("://") ? text : "http://" + text);
      String scheme = String.valueOf(uri.getScheme()).toLowerCase(Locale.ROOT);
      if (scheme.matches("https?")
          && uri.getRawAuthority() != null
          && uri.getRawAuthority().matches("([\\w.-]+|\\[.+])(:[0-9]{1,5})?")
          && uri.getPort() <= 65_535
          && uri.getRawQuery() == null
          && uri.getRawFragment() == null) {
        return scheme + "://" + uri.getRawAuthority() + uri.getRawPath().replaceFirst("/+$", "");
      }
    } catch (URISyntaxException e) {
      // Reported below, without the text, which may hold a password.
    }
    throw new IllegalArgumentException(
        "a URL must be an address such as http://127.0.0.1:7411, with commas between several");
  }
}
