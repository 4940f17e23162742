package io.fencelog.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.Authenticator;
import java.net.MalformedURLException;
import java.net.PasswordAuthentication;
import java.net.URI;
import java.net.URISyntaxException;
import java.net.URL;
import java.net.URLDecoder;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Properties;
import java.util.StringJoiner;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Makes Java honour HTTP_PROXY, HTTPS_PROXY and NO_PROXY, in either case, as other tools do.
 * Loopback is never proxied, and Java's own properties win.
 */
final class EnvironmentProxy extends Authenticator {
  private static final String IPV4 = "[0-9]{1,3}(\\.[0-9]{1,3}){3}";

  private final Map<String, String> credentials = new HashMap<>();

  private EnvironmentProxy() {}

  /**
   * A variable is read only if one of the URLs needs it, so one that Java cannot use does no other
   * harm.
   */
  static void apply(List<String> urls, Map<String, String> environment, Properties system) {
    var proxies = new EnvironmentProxy();
    var direct = new StringJoiner("|").add("localhost|127.*|[::1]");
    boolean proxied = false;
    for (String text : urls) {
      String scheme = text.substring(0, text.indexOf(':'));
      String address = variable(environment, scheme + "_proxy");
      String host = address.isEmpty() ? "" : parse(scheme, text).getHost();
      if (address.isEmpty() || (system.containsKey(scheme + ".proxyHost") && !proxied)) {
        continue;
      }
      if (isExempt(host, variable(environment, "no_proxy"))) {
        direct.add(host);
        continue;
      }
      URL proxy = parse(scheme, address);
      if (!proxy.getProtocol().equals("http")) {
        throw invalid(scheme);
      }
      proxied = true;
      String port = Integer.toString(proxy.getPort() < 0 ? 80 : proxy.getPort());
      system.setProperty(scheme + ".proxyHost", proxy.getHost());
      system.setProperty(scheme + ".proxyPort", port);
      if (proxy.getUserInfo() != null) {
        proxies.credentials.put(
            proxy.getHost() + ":" + port,
            URLDecoder.decode(proxy.getUserInfo().replace("+", "%2B"), UTF_8));
        system.putIfAbsent("jdk.http.auth.tunneling.disabledSchemes", "");
        Authenticator.setDefault(proxies);
      }
    }
    if (proxied) {
      system.putIfAbsent("http.nonProxyHosts", direct.toString());
    }
  }

  private static String variable(Map<String, String> environment, String name) {
    return environment
        .getOrDefault(name, environment.getOrDefault(name.toUpperCase(Locale.ROOT), ""))
        .strip();
  }

  private static URL parse(String scheme, String address) {
    try {
      return new URI(address.contains("://") ? address : "http://" + address).toURL();
    } catch (URISyntaxException | MalformedURLException e) {
      throw invalid(scheme);
    }
  }

  /** The message leaves the address out, since it may hold a password. */
  private static Failure invalid(String scheme) {
    return Failure.usage(
        scheme.toUpperCase(Locale.ROOT)
            + "_PROXY must be an address such as http://proxy:3128, or NO_PROXY must list the server");
  }

  private static boolean isExempt(String host, String noProxy) {
    for (String entry : ("localhost,127.0.0.0/8,[::1]," + noProxy).split("[,\\s]+", -1)) {
      String domain = entry.replaceFirst("^\\*?\\.", "").replaceFirst("(?<=[^:]):[0-9]+$", "");
      boolean within =
          ("." + host).toLowerCase(Locale.ROOT).endsWith("." + domain.toLowerCase(Locale.ROOT));
      if (entry.equals("*") || within || isInRange(host, entry)) {
        return true;
      }
    }
    return false;
  }

  private static boolean isInRange(String host, String range) {
    if (!host.matches(IPV4) || !range.matches(IPV4 + "/([12]?[0-9]|3[0-2])")) {
      return false;
    }
    String[] parts = range.split("/", 2);
    return (number(host) ^ number(parts[0])) >> (32 - Integer.parseInt(parts[1])) == 0;
  }

  private static long number(String ipv4) {
    return Stream.of(ipv4.split("\\.", -1))
        .mapToLong(Long::parseLong)
        .reduce(0, (high, low) -> high << 8 | low);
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
