package io.fencelog.client.internal.kafka;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Predicate;

/**
 * Commands that wait to be sent, served round-robin by principal. Each principal's commands stay in
 * order, and a principal with a long backlog does not make the others wait for all of it.
 */
final class FairQueue {
  private final Map<String, Deque<PendingCommand>> byPrincipal = new HashMap<>();

  /** The queues that are not empty, in the order of their turns. */
  private final Deque<Deque<PendingCommand>> turns = new ArrayDeque<>();

  private int size;

  void addLast(PendingCommand pending) {
    queueOf(pending).addLast(pending);
    size++;
  }

  void addFirst(PendingCommand pending) {
    queueOf(pending).addFirst(pending);
    size++;
  }

  private Deque<PendingCommand> queueOf(PendingCommand pending) {
    return byPrincipal.computeIfAbsent(
        pending.call.principal(),
        principal -> {
          turns.addLast(new ArrayDeque<>());
          return turns.getLast();
        });
  }

  PendingCommand removeFirst() {
    Deque<PendingCommand> queue = turns.removeFirst();
    PendingCommand next = queue.removeFirst();
    size--;
    if (queue.isEmpty()) {
      byPrincipal.remove(next.call.principal());
    } else {
      turns.addLast(queue);
    }
    return next;
  }

  void removeIf(Predicate<PendingCommand> filter) {
    turns.forEach(queue -> queue.removeIf(filter));
    turns.removeIf(Deque::isEmpty);
    byPrincipal.values().removeIf(Deque::isEmpty);
    size = turns.stream().mapToInt(Deque::size).sum();
  }

  int size() {
    return size;
  }

  boolean isEmpty() {
    return size == 0;
  }
}
