package io.fencelog.coordinator.secured;

import static org.assertj.core.api.Assertions.assertThat;

import io.fencelog.coordinator.testing.Cli;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.util.Base64;
import java.util.UUID;

/** A self-signed certificate in two PKCS #12 files: one with its private key, and one without. */
public record Certificate(Path keyStore, Path trustStore, String password) {
  private static final String ALIAS = "server";

  /** Has keytool make one for a name such as {@code ip:127.0.0.1} or {@code dns:example.com}. */
  public static Certificate make(Path folder, String name)
      throws IOException, GeneralSecurityException {
    var made =
        new Certificate(
            folder.resolve("keys.p12"), folder.resolve("trust.p12"), "store" + UUID.randomUUID());
    var keytool =
        new ProcessBuilder(
            Path.of(System.getProperty("java.home"), "bin", "keytool").toString(),
            "-genkeypair",
            "-keyalg",
            "EC",
            "-alias",
            ALIAS,
            "-dname",
            "CN=test",
            "-ext",
            "san=" + name,
            "-keystore",
            made.keyStore.toString(),
            "-storepass",
            made.password);
    try (Cli cli = Cli.start(keytool)) {
      Cli.Result result = cli.awaitExit();
      assertThat(result.exit()).as(result.toString()).isZero();
    }
    KeyStore trusted = KeyStore.getInstance("PKCS12");
    trusted.load(null, null);
    trusted.setCertificateEntry(ALIAS, made.keys().getCertificate(ALIAS));
    try (var out = Files.newOutputStream(made.trustStore)) {
      trusted.store(out, made.password.toCharArray());
    }
    return made;
  }

  /** The certificate and its private key, as a web server wants them. */
  public String pem() throws IOException, GeneralSecurityException {
    return pem("CERTIFICATE", keys().getCertificate(ALIAS).getEncoded())
        + pem("PRIVATE KEY", keys().getKey(ALIAS, password.toCharArray()).getEncoded());
  }

  private static String pem(String label, byte[] content) {
    return "-----BEGIN %s-----\n%s\n-----END %s-----\n"
        .formatted(label, Base64.getMimeEncoder().encodeToString(content), label);
  }

  private KeyStore keys() throws IOException, GeneralSecurityException {
    return KeyStore.getInstance(keyStore.toFile(), password.toCharArray());
  }
}
