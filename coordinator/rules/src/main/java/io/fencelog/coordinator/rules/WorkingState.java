package io.fencelog.coordinator.rules;

import io.fencelog.state.Block;

/** The state as commands work on it: the tables, and the indexes and counts that follow them. */
final class WorkingState {
  final LeaseCounts counts = new LeaseCounts();
  final QuotaUsage usage = new QuotaUsage();
  final Schedule schedule = new Schedule();
  final State state;
  final RestoreCommands restore;
  final SpentTickets tickets;
  final EntryCommands entries;
  final Tasks tasks;
  final ConflictIndex conflicts;
  final LiveLeases leases;
  final EndedLeases ended;
  final Waiters waiters;
  final ReadyWaiters ready;
  final Obstacles obstacles;

  WorkingState(
      State state,
      RestoreCommands restore,
      SpentTickets tickets,
      EntryCommands entries,
      StepObserver observer) {
    this.state = state;
    this.restore = restore;
    this.tickets = tickets;
    this.entries = entries;
    tasks = new Tasks(state, usage, restore, observer);
    conflicts = new ConflictIndex(state.leases());
    leases = new LiveLeases(state.leases(), conflicts, usage, counts, schedule);
    ended = new EndedLeases(state, tickets);
    waiters = new Waiters(state, usage, counts, conflicts);
    ready = new ReadyWaiters(conflicts, waiters);
    obstacles = new Obstacles(state, conflicts, waiters, ready, restore);
  }

  /** A cool-down conflicts, and counts toward the quotas, as the lease before it did. */
  void addBlock(Claim extent, Block block) {
    conflicts.add(extent, block.getToken(), null);
    usage.count(block.getPrincipal(), block.getPurging() ? 0 : 1);
  }

  void removeBlock(Claim extent, Block block) {
    conflicts.remove(extent, block.getToken(), null);
    usage.count(block.getPrincipal(), block.getPurging() ? 0 : -1);
    ready.ended(extent);
  }
}
