package io.fencelog.cli;

import java.net.Authenticator;
import java.net.PasswordAuthentication;
import java.net.URI;
import java.net.URISyntaxException;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.Properties;
import java.util.StringJoiner;
import org.jspecify.annotations.Nullable;

/**
 * Makes Java honour HTTP_PROXY, HTTPS_PROXY and NO_PROXY, in either case, as other tools do.
 * Loopback is never proxied, and Java's own properties win.
 */
final class EnvironmentProxy extends Authenticator {
  private final Map<String, String> credentials = new HashMap<>();

  private EnvironmentProxy() {}

  static void apply(Map<String, String> environment, Properties system) {
    var proxies = new EnvironmentProxy();
    for (String scheme : new String[] {"http", "https"}) {
      String address = variable(environment, scheme + "_proxy");
      if (!address.isEmpty() && !system.containsKey(scheme + ".proxyHost")) {
        URI proxy = parse(scheme, address);
        String port = Integer.toString(proxy.getPort() < 0 ? 80 : proxy.getPort());
        system.setProperty(scheme + ".proxyHost", proxy.getHost());
        system.setProperty(scheme + ".proxyPort", port);
        system.putIfAbsent("http.nonProxyHosts", exceptions(variable(environment, "no_proxy")));
        if (proxy.getUserInfo() != null) {
          proxies.credentials.put(proxy.getHost() + ":" + port, proxy.getUserInfo());
          system.putIfAbsent("jdk.http.auth.tunneling.disabledSchemes", "");
          Authenticator.setDefault(proxies);
        }
      }
    }
  }

  private static String variable(Map<String, String> environment, String name) {
    return environment
        .getOrDefault(name, environment.getOrDefault(name.toUpperCase(Locale.ROOT), ""))
        .strip();
  }

  /** The message leaves the address out, since it may hold a password. */
  private static URI parse(String scheme, String address) {
    var invalid =
        Failure.usage(
            scheme.toUpperCase(Locale.ROOT)
                + "_PROXY must be an address such as http://proxy:3128");
    try {
      var proxy = new URI(address.contains("://") ? address : "http://" + address);
      if (proxy.getHost() == null || !"http".equalsIgnoreCase(proxy.getScheme())) {
        throw invalid;
      }
      return proxy;
    } catch (URISyntaxException e) {
      throw invalid;
    }
  }

  private static String exceptions(String noProxy) {
    var patterns = new StringJoiner("|").add("localhost|127.*|[::1]");
    for (String entry : noProxy.split("[,\\s]+", -1)) {
      String host = entry.replaceFirst("^\\*?\\.", "").replaceFirst("(?<=[^:]):[0-9]+$", "");
      if (!host.isEmpty()) {
        patterns.add(host.equals("*") ? host : host + "|*." + host);
      }
    }
    return patterns.toString();
  }

  @Override
  protected @Nullable PasswordAuthentication getPasswordAuthentication() {
    String userInfo = credentials.get(getRequestingHost() + ":" + getRequestingPort());
    if (userInfo == null || getRequestorType() != RequestorType.PROXY) {
      return null;
    }
    String[] parts = userInfo.split(":", 2);
    return new PasswordAuthentication(
        parts[0], parts.length < 2 ? new char[0] : parts[1].toCharArray());
  }
}
