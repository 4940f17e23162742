package io.fencelog.coordinator.tools.audit.invariants;

import io.fencelog.avro.Event;
import io.fencelog.avro.Reply;
import io.fencelog.avro.Write;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * One record of the log, with all the replies and outputs that it caused.
 *
 * @param position the base plus the record's offset
 * @param replies the reply, if any, and the notices
 */
@SuppressWarnings("ArrayRecordComponent") // Never compared, and a copy would cost too much.
public record ObservedStep(
    long position,
    long appendTime,
    byte @Nullable [] key,
    Map<String, byte[]> headers,
    byte @Nullable [] value,
    List<Reply> replies,
    List<Event> events,
    List<Write> writes) {}
