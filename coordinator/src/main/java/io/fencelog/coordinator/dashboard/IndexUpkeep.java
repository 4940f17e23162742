package io.fencelog.coordinator.dashboard;

import io.fencelog.avro.Event;
import io.fencelog.client.Position;
import io.fencelog.client.internal.kafka.KafkaTransport;
import io.fencelog.client.internal.kafka.Tail;
import io.fencelog.coordinator.http.StateAtPosition;
import io.fencelog.coordinator.log.Cluster;
import io.fencelog.coordinator.log.TopicReader;
import io.fencelog.coordinator.streams.StateView;
import io.fencelog.schemas.WireSchema;
import java.util.Collections;
import java.util.List;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;

/**
 * Fills a {@link LeaseIndex} with one scan of the state, and keeps it current from the events.
 *
 * <p>Decisions go on during the scan, so it may miss a lease that was granted since the last
 * commit, and a standby's copy may be older still. The events are therefore applied from the last
 * committed event or the copy's position, whichever is earlier.
 */
record IndexUpkeep(Cluster cluster, KafkaTransport transport, StateView view)
    implements OnDemand.Upkeep<LeaseIndex> {
  @Override
  public void run(Consumer<LeaseIndex> built, BooleanSupplier wanted) throws InterruptedException {
    var index = new LeaseIndex();
    Position after;
    try (var events = new TopicReader(cluster, cluster.namespace().events())) {
      long committed = events.end();
      Position scanned =
          StateAtPosition.read(
              view,
              copy -> {
                copy.state().leases().forEach(index::add);
                return new Position(copy.position(), Integer.MAX_VALUE);
              });
      built.accept(index);
      var last = events.lastBefore(committed);
      Position published =
          last == null
              ? Position.START
              : Position.of(WireSchema.EVENT.codec().unframe(last.value()));
      after = Collections.min(List.of(scanned, published));
    }
    try (Tail<Event> tail = transport.events(after)) {
      while (wanted.getAsBoolean()) {
        tail.poll(OnDemand.POLL).forEach(index::apply);
      }
    }
  }
}
