package io.fencelog.cli.entries;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.fencelog.cli.Exit;
import io.fencelog.cli.Failure;
import io.fencelog.cli.IdempotentCommand;
import io.fencelog.cli.Json;
import io.fencelog.cli.Remote;
import io.fencelog.cli.leases.LeaseFile;
import io.fencelog.cli.leases.LeaseOptions;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

@Command(
    description = {
      "Store a value under a lease, and print its version.",
      "Exits 11 if the token is not the live lease's, and 13 on a version conflict."
    },
    customSynopsis = "fencelog write [OPTIONS] [RESOURCE] VALUE|-",
    footer = {
      "  fencelog write reports/daily --token \"$token\" --key state done",
      "  fencelog write --lease-file task.lease --expect-version 0 - <result.json"
    })
public final class WriteCommand extends IdempotentCommand {
  /**
   * The most bytes to accept from standard input, which is above any namespace's limit on a value.
   */
  private static final int MAX_INPUT_BYTES = 1 << 20;

  @Parameters(
      paramLabel = "RESOURCE VALUE",
      arity = "0..2",
      hideParamSyntax = true,
      description =
          "A name that the lease covers, and the value, or - for standard input, byte for byte.")
  List<String> words = new ArrayList<>();

  @Mixin LeaseOptions lease = new LeaseOptions();
  @Mixin EntryOptions entry = new EntryOptions();

  @Override
  protected int run(Remote remote) throws InterruptedException {
    LeaseFile saved = lease.saved();
    boolean valueAlone =
        words.size() == 1 && saved != null && !lease.path.given && !saved.covers(words.get(0));
    if (words.size() != 2 && !valueAlone) {
      throw Failure.usage("give the RESOURCE and one VALUE, or - to read it from standard input");
    }
    Json body = entry.addTo(lease.identify(remote, valueAlone ? null : words.get(0)));
    body.with(
        "valueBase64", Base64.getEncoder().encodeToString(value(words.get(words.size() - 1))));
    return print(change(remote, "write", body), "version");
  }

  /** The bytes of an argument, or of standard input if it is "-". */
  static byte[] value(String word) {
    if (!word.equals("-")) {
      // The JVM puts U+FFFD in place of an argument's bytes that it could not decode.
      if (word.indexOf(0xFFFD) >= 0) {
        throw Failure.usage(
            "the value is not text in this locale; give - and send it on standard input");
      }
      return word.getBytes(UTF_8);
    }
    try {
      byte[] bytes = System.in.readNBytes(MAX_INPUT_BYTES + 1);
      if (bytes.length > MAX_INPUT_BYTES) {
        throw Failure.usage(
            "the value is too large, at over 1 MiB; store a reference to it instead");
      }
      return bytes;
    } catch (IOException e) {
      throw new Failure(Exit.FAILED, "cannot read standard input: " + e.getMessage());
    }
  }
}
