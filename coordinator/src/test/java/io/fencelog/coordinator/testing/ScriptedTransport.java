package io.fencelog.coordinator.testing;

import static java.util.concurrent.TimeUnit.MINUTES;
import static org.assertj.core.api.Assertions.assertThat;

import io.fencelog.avro.Command;
import io.fencelog.avro.CommandKind;
import io.fencelog.avro.Outcome;
import io.fencelog.client.internal.Answer;
import io.fencelog.client.internal.Call;
import io.fencelog.client.internal.Transport;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.function.Consumer;

/** A transport whose acquires the test answers. Other commands are only recorded. */
public final class ScriptedTransport implements Transport {
  /** An acquire that awaits its answer. */
  public record Asked(Command command, Call call, CompletableFuture<Answer> answer) {}

  private final BlockingQueue<Asked> acquires = new LinkedBlockingQueue<>();
  private final List<Command> sent = new CopyOnWriteArrayList<>();

  @Override
  public CompletableFuture<Answer> send(Command command, Call call) {
    var answer = new CompletableFuture<Answer>();
    sent.add(command);
    if (command.getKind() == CommandKind.ACQUIRE) {
      acquires.add(new Asked(command, call, answer));
    }
    return answer;
  }

  @Override
  public void onNotice(Consumer<Outcome> listener) {}

  public Asked nextAcquire() throws InterruptedException {
    Asked next = acquires.poll(1, MINUTES);
    assertThat(next).as("an acquire").isNotNull();
    return next;
  }

  /** The tickets of the commands of this kind, in the order in which they were sent. */
  public List<String> tickets(CommandKind kind) {
    return sent.stream().filter(one -> one.getKind() == kind).map(Command::getTicket).toList();
  }
}
