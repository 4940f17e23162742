/**
 * Runs the rules over the live log, as a Kafka Streams application. Start reading at {@link
 * io.fencelog.coordinator.streams.Coordinator}, which wires these classes together:
 *
 * <dl>
 *   <dt>Deciding
 *   <dd>{@code CommandProcessor} applies each record, {@code ReplySender} sends the replies, and
 *       {@code CommitPolicy} chooses when to commit.
 *   <dt>Appending to the log
 *   <dd>{@code Ticker} and {@code SchemaBinder}, both through {@code TickSender}.
 *   <dt>Distrusting Kafka
 *   <dd>{@code LogGuard} stops the coordinator if committed data was lost. {@code DecisionGate}
 *       holds records back while they are unsafe to decide. {@code OutputWatermark} keeps a rebuild
 *       from publishing twice.
 *   <dt>Running Kafka Streams
 *   <dd>{@code StreamsRunner} restarts it after a failure. The other classes named {@code Streams*}
 *       supply its properties, clients and store, and {@code StateFolder} is its directory.
 *   <dt>Observing
 *   <dd>Other threads read {@code Role}, {@code StateView} and {@code LagMonitor}.
 * </dl>
 */
@NullMarked
package io.fencelog.coordinator.streams;

import org.jspecify.annotations.NullMarked;
