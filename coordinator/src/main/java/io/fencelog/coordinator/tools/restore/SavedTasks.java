package io.fencelog.coordinator.tools.restore;

import static java.util.Objects.requireNonNull;

import io.fencelog.avro.Command;
import io.fencelog.avro.CommandKind;
import io.fencelog.avro.TaskInfo;
import io.fencelog.avro.TaskState;
import io.fencelog.coordinator.state.StateQueries;
import io.fencelog.state.Progress;
import java.util.List;
import java.util.function.Consumer;

/** Turns a state's tasks into the commands that restore them. */
final class SavedTasks {
  /** A restored task goes to the back of its state. The running ones were ready before the rest. */
  private static final List<TaskState> ORDER =
      List.of(
          TaskState.RUNNING,
          TaskState.READY,
          TaskState.DELAYED,
          TaskState.FINISHED,
          TaskState.FAILED);

  private SavedTasks() {}

  /** Visits a command for each task, in the order in which they must be applied. */
  static void forEach(StateQueries state, Consumer<Command> visitor) {
    Progress last = state.progress();
    long now = last == null ? 0 : last.getLogTime();
    state
        .queues()
        .forEach(
            queue ->
                ORDER.forEach(
                    in ->
                        state
                            .tasks()
                            .scan(
                                queue.cursor(),
                                in,
                                "",
                                (cursor, resource) -> {
                                  visitor.accept(command(state, queue.cursor(), resource, now));
                                  return true;
                                })));
  }

  private static Command command(StateQueries state, String queue, String resource, long now) {
    TaskInfo task = requireNonNull(state.tasks().find(resource, now));
    if (task.getState() == TaskState.RUNNING) {
      task.setState(TaskState.READY);
      task.setAttempts(task.getAttempts() - 1);
      task.setHolder(requireNonNull(state.task(resource)).getHolder());
    }
    var command = new Command();
    command.setKind(CommandKind.RESTORE_TASK);
    command.setQueue(queue);
    command.setTask(task);
    return command;
  }

  /**
   * Whether a restored state has a command's task. Its delay has been running since, and may be
   * over.
   */
  static boolean isApplied(Command command, StateQueries restored) {
    TaskInfo saved = command.getTask();
    TaskInfo found = restored.tasks().find(command.getQueue() + '/' + saved.getId(), 0);
    if (found != null && saved.getState() == TaskState.DELAYED && found.getEndedAt() == null) {
      found.setState(TaskState.DELAYED);
      found.setDelayMs(saved.getDelayMs());
    }
    return saved.equals(found);
  }
}
