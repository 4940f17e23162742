package io.fencelog.cli;

import static java.util.Objects.requireNonNullElse;

import java.io.IOException;
import java.io.InputStream;
import java.net.HttpURLConnection;
import java.net.URI;
import java.net.URISyntaxException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.Certificate;
import java.security.cert.CertificateException;
import java.security.cert.CertificateFactory;
import java.time.Duration;
import java.util.Locale;
import java.util.Map;
import javax.net.ssl.HttpsURLConnection;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLSocketFactory;
import javax.net.ssl.TrustManagerFactory;
import org.jspecify.annotations.Nullable;

/**
 * A server's address, with the API key and the TLS trust for connecting to it.
 *
 * <p>It uses {@link HttpURLConnection} because the JDK's newer client sets up TLS even for plain
 * HTTP, which takes longer than all the rest of a verb.
 */
final class Server {
  static final String DEFAULT_URL = "http://127.0.0.1:7411";

  static {
    // Stop the JDK from silently retrying a POST, because Api must know whether a request may have
    // been sent before.
    System.setProperty("sun.net.http.retryPost", "false");
  }

  private final String url;
  private final String key;
  private final @Nullable SSLSocketFactory tls;

  Server(@Nullable String givenUrl, Map<String, String> environment) {
    String fromEnvironment = environment.getOrDefault("FENCELOG_URL", "");
    url =
        checked(
            requireNonNullElse(
                givenUrl, fromEnvironment.isBlank() ? DEFAULT_URL : fromEnvironment));
    key = environment.getOrDefault("FENCELOG_KEY", "").strip();
    if (!key.matches("[!-~]*")) {
      throw Failure.usage("FENCELOG_KEY has spaces or other characters that no key has");
    }
    String caFile = environment.getOrDefault("FENCELOG_CA_FILE", "");
    tls = caFile.isEmpty() || !url.startsWith("https:") ? null : trusting(Path.of(caFile));
  }

  String url() {
    return url;
  }

  /** Returns a connection that is configured but not yet connected. */
  HttpURLConnection open(String path, Duration patience) throws IOException {
    var connection = (HttpURLConnection) URI.create(url + path).toURL().openConnection();
    int millis = (int) Math.max(1, Math.min(patience.toMillis(), Integer.MAX_VALUE));
    connection.setConnectTimeout(Math.min(millis, 5_000));
    connection.setReadTimeout(millis);
    // A redirect would take the key elsewhere, and turn a POST into a GET.
    connection.setInstanceFollowRedirects(false);
    connection.setRequestProperty("Accept", "application/json, application/problem+json");
    if (!key.isEmpty()) {
      connection.setRequestProperty("Authorization", "Bearer " + key);
    }
    if (tls != null && connection instanceof HttpsURLConnection secure) {
      secure.setSSLSocketFactory(tls);
    }
    return connection;
  }

  private static String checked(String typed) {
    String text = typed.strip();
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
    throw Failure.usage("--url or FENCELOG_URL must be one address such as " + DEFAULT_URL);
  }

  private static SSLSocketFactory trusting(Path caFile) {
    try (InputStream in = Files.newInputStream(caFile)) {
      KeyStore store = KeyStore.getInstance(KeyStore.getDefaultType());
      store.load(null, null);
      for (Certificate each : CertificateFactory.getInstance("X.509").generateCertificates(in)) {
        store.setCertificateEntry("ca" + store.size(), each);
      }
      if (store.size() == 0) {
        throw new CertificateException("empty");
      }
      var trust = TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
      trust.init(store);
      SSLContext context = SSLContext.getInstance("TLS");
      context.init(null, trust.getTrustManagers(), null);
      return context.getSocketFactory();
    } catch (IOException e) {
      throw Failure.usage("cannot read FENCELOG_CA_FILE " + caFile + ": " + Failure.reason(e));
    } catch (GeneralSecurityException e) {
      throw Failure.usage("FENCELOG_CA_FILE " + caFile + " does not hold certificates in PEM");
    }
  }
}
