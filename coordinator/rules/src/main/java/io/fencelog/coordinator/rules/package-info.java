/**
 * Every decision, as one deterministic step from a state and a record to a new state and its
 * outputs. The coordinator, the audit and the simulator all run this code, so it uses no Kafka,
 * clock, thread or logger. Start reading at {@link io.fencelog.coordinator.rules.Rules}.
 *
 * <p>This is one package so that the methods that change a {@code Table} need not be public. The
 * compiler then guarantees that nothing but the rules changes the state. Its classes are:
 *
 * <dl>
 *   <dt>The step
 *   <dd>{@code Rules} turns a {@code LogRecord} into a {@code Decision}. A {@code Step} holds what
 *       the record has caused so far, within a {@code WorkBudget} and a {@code ReplyBudget}.
 *   <dt>Admitting a request
 *   <dd>{@code Envelope}, {@code Configuration}, {@code SchemaBindings}, {@code Validation} and
 *       {@code RequestDeduplicator}, in that order.
 *   <dt>Commands
 *   <dd>Each class named {@code *Command} or {@code *Commands} runs one family of them.
 *   <dt>Leases
 *   <dd>{@code Resources} opens a {@code Resource} for a command. {@code LiveLeases} starts and
 *       ends leases, {@code EndedLeases} explains a refused token, and {@code Schedule} says what
 *       is due.
 *   <dt>Conflicts and waiting
 *   <dd>A {@code Claim} is what a lease covers. {@code Obstacles} says what is in its way, from the
 *       {@code ConflictIndex} and the {@code Waiters}. {@code ReadyWaiters} says who is next.
 *   <dt>Queues
 *   <dd>{@code Tasks} moves a task between states, and {@code TaskQueue} keeps a queue's order.
 *   <dt>Storage
 *   <dd>{@code State} lists the tables, each a {@code Table} in one {@code Store}. {@code
 *       WorkingState} adds the indexes that are kept in memory.
 * </dl>
 */
@NullMarked
package io.fencelog.coordinator.rules;

import org.jspecify.annotations.NullMarked;
