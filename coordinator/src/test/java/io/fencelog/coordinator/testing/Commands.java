package io.fencelog.coordinator.testing;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.fencelog.avro.Command;
import io.fencelog.avro.CommandKind;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Locale;
import org.apache.avro.Schema;

/** Commands from text, such as {@code write job token=3 value=done}. */
public final class Commands {
  private Commands() {}

  /** An acquire's ticket is its holder's name, unless it is given. */
  public static Command parse(String text) {
    String[] words = text.trim().split(" +", -1);
    var command = new Command();
    command.setKind(CommandKind.valueOf(words[0].toUpperCase(Locale.ROOT)));
    for (int i = 1; i < words.length; i++) {
      String[] pair = words[i].split("=", 2);
      if (pair.length == 1) {
        command.setResource(pair[0]);
        continue;
      }
      Schema type = command.getSchema().getField(pair[0]).schema().getTypes().get(1);
      command.put(
          pair[0],
          switch (type.getType()) {
            case LONG -> Long.valueOf(pair[1]);
            case BYTES -> ByteBuffer.wrap(pair[1].getBytes(UTF_8));
            case ARRAY -> pair[1].isEmpty() ? List.of() : List.of(pair[1].split(",", -1));
            default -> pair[1];
          });
    }
    if (command.getKind().name().startsWith("ACQUIRE") && command.getTicket() == null) {
      command.setTicket(command.getHolder());
    }
    return command;
  }
}
