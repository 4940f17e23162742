package io.fencelog.coordinator.state;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.fencelog.coordinator.compatibility.Released;
import java.io.IOException;
import java.util.HexFormat;
import java.util.List;
import org.junit.jupiter.api.Test;

/** An instance that computed another digest would refuse the changelog of an earlier release. */
class DigestCompatibilityTest {
  @Test
  void theSameRowsHaveTheSameDigest() throws IOException {
    var digest = new Digest();
    digest.replace("Ljob".getBytes(UTF_8), null, "short".getBytes(UTF_8));
    digest.replace("Ejob\tkey".getBytes(UTF_8), null, "long".repeat(1_000).getBytes(UTF_8));
    for (byte[] key :
        List.of(
            ReservedKeys.CHANGELOG_ID,
            ReservedKeys.PUBLISHED,
            ReservedKeys.LOG_UNUSABLE,
            ReservedKeys.DIGEST)) {
      digest.replace(key, null, new byte[] {1});
    }

    Released.assertStillTrue(
        "digest.txt",
        List.of(
            "the sample rows at offset 7 give %s = %s"
                .formatted(
                    new String(ReservedKeys.DIGEST, UTF_8),
                    HexFormat.of().formatHex(digest.encode(7)))));
  }

  /** Under another key, an upgraded coordinator would overlook that its log is unusable. */
  @Test
  void theReservedRowsKeepTheirKeys() throws IOException {
    Released.assertStillTrue(
        "reserved-keys.txt",
        List.of(
            "the changelog's id is under " + new String(ReservedKeys.CHANGELOG_ID, UTF_8),
            "the output watermark is under " + new String(ReservedKeys.PUBLISHED, UTF_8),
            "why the log is unusable is under " + new String(ReservedKeys.LOG_UNUSABLE, UTF_8)));
  }
}
