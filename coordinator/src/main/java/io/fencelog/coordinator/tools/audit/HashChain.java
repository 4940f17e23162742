package io.fencelog.coordinator.tools.audit;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.fencelog.coordinator.log.Sha256;
import io.fencelog.coordinator.rules.LogRecord;
import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.util.ArrayDeque;
import java.util.Comparator;
import java.util.Deque;
import java.util.HexFormat;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Hashes each record of the log together with the hash before it. The formula is documented. */
final class HashChain {
  private final MessageDigest digest = Sha256.start();
  private final ByteBuffer number = ByteBuffer.allocate(Long.BYTES);
  private final Deque<Link> expected;
  private byte[] hash = new byte[digest.getDigestLength()];
  private long offset = -1;

  /** The chain must pass through each of the links of earlier audits. */
  HashChain(List<Link> earlier) {
    expected =
        new ArrayDeque<>(earlier.stream().sorted(Comparator.comparingLong(Link::offset)).toList());
  }

  void add(LogRecord record) throws Difference {
    digest.update(hash);
    add(record.offset());
    add(record.appendTime());
    add(record.key());
    add(record.value());
    record
        .headers()
        .forEach(
            (name, value) -> {
              add(name.getBytes(UTF_8));
              add(value);
            });
    hash = digest.digest();
    offset = record.offset();
    while (!expected.isEmpty() && expected.getFirst().offset() <= offset) {
      Link link = expected.removeFirst();
      if (!link.equals(last())) {
        throw new Difference(
            "the log up to offset " + link.offset() + " is not what the earlier audit saw",
            "the earlier chain: " + link,
            "this log's chain:  " + last());
      }
    }
  }

  void expectEnd() throws Difference {
    if (!expected.isEmpty()) {
      throw new Difference(
          "the log ends at offset %s, and the earlier audit saw it reach %s"
              .formatted(offset, expected.getLast().offset()));
    }
  }

  Link last() {
    return new Link(offset, HexFormat.of().formatHex(hash));
  }

  private void add(long value) {
    digest.update(number.clear().putLong(value).flip());
  }

  private void add(byte @Nullable [] bytes) {
    add(bytes == null ? -1 : bytes.length);
    if (bytes != null) {
      digest.update(bytes);
    }
  }
}
