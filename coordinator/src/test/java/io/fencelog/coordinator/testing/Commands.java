package io.fencelog.coordinator.testing;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.fencelog.avro.Command;
import io.fencelog.avro.CommandKind;
import io.fencelog.avro.EntryChange;
import io.fencelog.avro.Submission;
import io.fencelog.client.internal.http.RecordJson;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;
import org.apache.avro.Schema;
import org.apache.avro.specific.SpecificRecordBase;

/**
 * Commands from text, such as {@code write job token=3 value=done}. In a list of changes or tasks,
 * commas part the items, and an item is {@code NAME[:VALUE][|field=value...]}, where NAME is a
 * change's key or a task's id. A change without a value is a delete. A commit's {@code queue} and
 * {@code tasks} make its {@code submit}.
 */
public final class Commands {
  private Commands() {}

  /** An acquire's ticket is its holder's name, unless it is given. */
  public static Command parse(String text) {
    String[] words = text.trim().split(" +", -1);
    var command = new Command();
    command.setKind(CommandKind.valueOf(words[0].toUpperCase(Locale.ROOT)));
    for (int i = 1; i < words.length; i++) {
      set(command, words[i].contains("=") ? words[i] : "resource=" + words[i]);
    }
    if (command.getKind().name().startsWith("ACQUIRE") && command.getTicket() == null) {
      command.setTicket(command.getHolder());
    }
    if (command.getKind() == CommandKind.COMMIT && command.getQueue() != null) {
      command.setSubmit(new Submission(command.getQueue(), command.getTasks()));
      command.setQueue(null);
      command.setTasks(null);
    }
    return command;
  }

  private static void set(SpecificRecordBase record, String assignment) {
    String[] pair = assignment.split("=", 2);
    record.put(pair[0], value(RecordJson.type(record.getSchema().getField(pair[0])), pair[1]));
  }

  private static Object value(Schema type, String text) {
    return switch (type.getType()) {
      case LONG -> Long.valueOf(text);
      case INT -> Integer.valueOf(text);
      case BOOLEAN -> Boolean.valueOf(text);
      case BYTES -> ByteBuffer.wrap(text.getBytes(UTF_8));
      case ENUM -> RecordJson.constant(type, text.toUpperCase(Locale.ROOT));
      case ARRAY ->
          text.isEmpty()
              ? List.of()
              : Stream.of(text.split(",", -1))
                  .map(item -> value(type.getElementType(), item))
                  .toList();
      case RECORD -> item(RecordJson.newRecord(type), text.split("\\|", -1));
      default -> text;
    };
  }

  private static SpecificRecordBase item(SpecificRecordBase record, String[] parts) {
    String[] named = parts[0].split(":", 2);
    set(record, (record instanceof EntryChange ? "key=" : "id=") + named[0]);
    if (named.length == 2) {
      set(record, "value=" + named[1]);
    } else if (record instanceof EntryChange change) {
      change.setDelete(true);
    }
    Stream.of(parts).skip(1).forEach(part -> set(record, part));
    return record;
  }
}
