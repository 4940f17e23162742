package io.fencelog.coordinator.server.http.tls;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.fencelog.coordinator.log.OperatorException;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyFactory;
import java.security.KeyStore;
import java.security.PrivateKey;
import java.security.PublicKey;
import java.security.Signature;
import java.security.cert.Certificate;
import java.security.cert.CertificateFactory;
import java.security.spec.PKCS8EncodedKeySpec;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.regex.Pattern;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;

/**
 * A certificate chain and its private key, as their PEM files were at one moment. The two may be in
 * the same file. A failure is an {@link OperatorException} that names the file at fault.
 */
record PemPair(PemFile certificates, PemFile key) {
  record PemFile(Path path, String text) {
    static PemFile read(Path path) {
      try {
        return new PemFile(path, Files.readString(path, ISO_8859_1));
      } catch (IOException e) {
        throw new OperatorException("cannot read " + path + ": " + e, e);
      }
    }

    /** Leaves the text out, since it may be a key. */
    @Override
    public String toString() {
      return path.toString();
    }
  }

  static PemPair read(Path certificates, Path key) {
    return new PemPair(PemFile.read(certificates), PemFile.read(key));
  }

  SSLContext context() {
    Certificate[] chain = chain(certificates);
    try {
      PrivateKey secret = privateKey(key, chain[0].getPublicKey());
      char[] none = {};
      KeyStore store = KeyStore.getInstance("PKCS12");
      store.load(null, none);
      store.setKeyEntry("fencelog", secret, none, chain);
      var managers = KeyManagerFactory.getInstance(KeyManagerFactory.getDefaultAlgorithm());
      managers.init(store, none);
      SSLContext context = SSLContext.getInstance("TLS");
      context.init(managers.getKeyManagers(), null, null);
      return context;
    } catch (GeneralSecurityException | IOException e) {
      throw new OperatorException(
          "cannot use the key in %s with the certificate in %s: %s"
              .formatted(key, certificates, e.getMessage()),
          e);
    }
  }

  private static Certificate[] chain(PemFile file) {
    var chain = new ArrayList<Certificate>();
    try {
      for (byte[] block : blocks(file, "CERTIFICATE")) {
        chain.add(
            CertificateFactory.getInstance("X.509")
                .generateCertificate(new ByteArrayInputStream(block)));
      }
    } catch (GeneralSecurityException e) {
      throw new OperatorException(file + " has a damaged certificate: " + e.getMessage(), e);
    }
    if (chain.isEmpty()) {
      throw new OperatorException(file + " has no PEM certificate (BEGIN CERTIFICATE)");
    }
    return chain.toArray(Certificate[]::new);
  }

  private static PrivateKey privateKey(PemFile file, PublicKey mate)
      throws GeneralSecurityException {
    List<byte[]> blocks = blocks(file, "PRIVATE KEY");
    if (blocks.isEmpty()) {
      throw new OperatorException(
          "%s has no unencrypted PKCS #8 key (BEGIN PRIVATE KEY): convert it with `openssl pkey -in %s -out key.pem`"
              .formatted(file, file));
    }
    String algorithm = mate.getAlgorithm();
    PrivateKey key =
        KeyFactory.getInstance(algorithm).generatePrivate(new PKCS8EncodedKeySpec(blocks.get(0)));
    // Check that the key matches the certificate. Otherwise the only symptom of a mismatch would be
    // that every handshake fails.
    Signature signature =
        Signature.getInstance(
            switch (algorithm) {
              case "RSA" -> "SHA256withRSA";
              case "EC" -> "SHA256withECDSA";
              default -> algorithm;
            });
    signature.initSign(key);
    byte[] signed = signature.sign();
    signature.initVerify(mate);
    if (!signature.verify(signed)) {
      throw new GeneralSecurityException("they are not a pair");
    }
    return key;
  }

  private static List<byte[]> blocks(PemFile file, String label) {
    // A chain that is still being written would otherwise pass for a shorter one.
    if (file.text().lastIndexOf("-----BEGIN") > file.text().lastIndexOf("-----END")) {
      throw new OperatorException(file + " is cut short: its last PEM block has no end");
    }
    try {
      return Pattern.compile("-----BEGIN " + label + "-----([^-]*)-----END")
          .matcher(file.text())
          .results()
          .map(block -> Base64.getMimeDecoder().decode(block.group(1)))
          .toList();
    } catch (IllegalArgumentException e) {
      throw new OperatorException("cannot read " + file + ": " + e, e);
    }
  }
}
