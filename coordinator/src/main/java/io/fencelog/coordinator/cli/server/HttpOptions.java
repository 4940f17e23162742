package io.fencelog.coordinator.cli.server;

import io.fencelog.coordinator.dev.embedded.Ports;
import io.fencelog.coordinator.log.OperatorException;
import io.fencelog.coordinator.server.access.Keys;
import io.fencelog.coordinator.server.http.Listener;
import io.fencelog.coordinator.server.http.tls.Tls;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Help.Visibility;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Spec;

/** Where {@code dev} and {@code serve} listen for HTTP, and whom they let in. */
final class HttpOptions {
  @SuppressWarnings("NullAway.Init") // Picocli sets it.
  @Spec(Spec.Target.MIXEE)
  CommandSpec spec;

  @Option(
      names = "--host",
      paramLabel = "ADDRESS",
      showDefaultValue = Visibility.ALWAYS,
      description = "The address for HTTP. Beyond loopback, it needs --keys or --allow-anonymous.")
  String host = Ports.LOOPBACK;

  @Option(
      names = "--port",
      paramLabel = "PORT",
      converter = PortConverter.class,
      showDefaultValue = Visibility.ALWAYS,
      description = "The HTTP port, or 0 for a free one.")
  int port = 7411;

  @Option(
      names = "--keys",
      paramLabel = "FILE",
      description = "Require an API key from this file, which `fencelog key create` makes.")
  @Nullable Path keys;

  @Option(
      names = "--allow-anonymous",
      description = "Let anyone who can reach --host do anything, without a key.")
  boolean allowAnonymous;

  @Option(
      names = "--allow-host",
      paramLabel = "NAME",
      split = ",",
      showDefaultValue = Visibility.NEVER,
      description = "Without keys: a DNS name, other than localhost, by which callers may come.")
  List<String> hostNames = new ArrayList<>();

  @Option(
      names = "--tls-cert",
      paramLabel = "FILE",
      description = "Serve HTTPS with this PEM certificate, followed by its chain.")
  @Nullable Path tlsCert;

  @Option(names = "--tls-key", paramLabel = "FILE", description = "Its PEM private key.")
  @Nullable Path tlsKey;

  /** Checks the options and reads their files, so that a mistake shows before anything starts. */
  Listener listener() {
    if (keys != null && allowAnonymous) {
      throw usage("--keys and --allow-anonymous contradict each other: give one");
    }
    if ((tlsCert == null) != (tlsKey == null)) {
      throw usage("--tls-cert and --tls-key go together");
    }
    boolean exposed = !isLoopback();
    if (exposed && keys == null && !allowAnonymous) {
      throw usage(
          "anyone who reaches %s could take or revoke any lease: give --keys FILE, or --allow-anonymous"
              .formatted(host));
    }
    if (exposed && keys != null && tlsCert == null) {
      spec.commandLine()
          .getErr()
          .println("fencelog: without --tls-cert or a TLS proxy, keys cross the network in clear");
    }
    return new Listener(
        host,
        port,
        keys == null ? null : new Keys(keys),
        tlsCert == null || tlsKey == null ? null : Tls.read(tlsCert, tlsKey),
        hostNames);
  }

  private boolean isLoopback() {
    if (host.isBlank()) {
      throw usage("--host is empty");
    }
    try {
      return InetAddress.getByName(host).isLoopbackAddress();
    } catch (UnknownHostException e) {
      throw new OperatorException("cannot listen on " + host + ": there is no such address", e);
    }
  }

  private ParameterException usage(String message) {
    return new ParameterException(spec.commandLine(), message);
  }
}
