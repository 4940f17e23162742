package io.fencelog.coordinator.rules;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import io.fencelog.avro.Command;
import io.fencelog.avro.Outcome;
import io.fencelog.avro.Quotas;
import io.fencelog.coordinator.testing.Commands;
import io.fencelog.coordinator.testing.MemoryLog;
import io.fencelog.schemas.Protocol;
import java.io.IOException;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/**
 * Prints a second golden log for a new rule version, with what the stories cannot tell: a restore
 * at that version, the bounds on a step and on a reply, and the rarer refusals. Reaching the bounds
 * takes thousands of rows, so the file is stored with gzip.
 */
public final class GoldenEdgesWriter {
  private static final String FOR_LONG = " ttlMs=3600000";

  private final MemoryLog log = new MemoryLog();

  private GoldenEdgesWriter() {}

  public static void main(String[] arguments) throws IOException {
    var writer = new GoldenEdgesWriter();
    writer.restore();
    writer.rowsOfAStep();
    writer.movesOfAStep();
    writer.lateWaiters();
    writer.sizeOfAReply();
    writer.malformedCommands();
    writer.rareRefusals();
    writer.endsOfTasks();
    writer.idempotencyKeys();
    writer.limits();
    GoldenLogWriter.print(writer.log);
  }

  private void restore() {
    log.genesis(1_000_000, MemoryLog.settings());
    each(
        "restore_token read token=5 holder=A shared=true",
        "restore_token tree token=6 holder=A principal=p subtree=true",
        "restore_token late token=1000000",
        "restore_task queue=old task=ready:v|state=ready|attempts=1|maxAttempts=2|holder=A",
        "restore_task queue=old task=ready:again|state=ready|maxAttempts=2",
        "restore_task queue=old task=later:v|state=delayed|maxAttempts=5|delayMs=4000",
        "restore_task queue=old task=done:v|state=finished|attempts=1|maxAttempts=1|endedAt=9",
        "restore_task queue=old task=lost:v|state=failed|attempts=1|maxAttempts=1|endedAt=9"
            + "|cause=expired|reason=why",
        "restore_task queue=old task=bad:v|state=running|maxAttempts=5",
        "restore_task queue=old task=bad:v|state=ready|attempts=5|maxAttempts=5",
        "submit queue=old tasks=early",
        "list_tasks queue=old");
    many(4_200, i -> "restore_entry big token=7 version=1 value=v key=" + i);
    many(1_100, i -> "restore_token many/" + i + " token=7");
    each(
        "open waitMs=2000",
        "restore_task queue=old task=late:v|state=ready|maxAttempts=5",
        "list_tasks queue=old",
        "renew read token=5",
        "write tree/leaf token=6 value=x",
        "purge old/done",
        "acquire_task queue=old holder=Q1",
        "acquire_task queue=old holder=Q2 waitMs=9000",
        "acquire tree holder=Q3 shared=true subtree=true waitMs=9000");
    log.pass(4_000);
    each("renew queue=old ticket=Q2", "retry old/lost", "list_tasks queue=old state=ready");
    log.pass(40_000);
  }

  private void rowsOfAStep() {
    log.ask(
        "list_entries prefix=big key=none", "list_entries", "list_tasks queue=old", "purge read");
    log.ask("purge big", "read big key=999", "acquire big holder=P1", "revoke big", "inspect big");
    log.ask(
        "list_entries prefix=big", "transfer big holder=P2", "acquire big holder=P3 waitMs=9000");
    log.pass(1_000);
    String next = log.ask("purge prefix=many/").getNext();
    log.ask("purge prefix=many/ after=" + next);
    log.pass(40_000);
  }

  private void movesOfAStep() {
    log.ask("submit queue=due tasks=" + list(300, i -> i + "|delayMs=1000"));
    many(300, i -> "acquire_task queue=due waitMs=9000 holder=D" + i);
    many(300, i -> "acquire_task queue=none waitMs=2000 holder=N" + i);
    long writer = token("acquire doc holder=W");
    many(300, i -> "acquire doc waitMs=2000 holder=L" + i);
    long tree = token("acquire wide holder=W subtree=true");
    many(300, i -> "acquire wide/" + i + " waitMs=9000 holder=U" + i);
    log.pass(3_000);
    each("release doc token=" + writer, "release wide token=" + tree);
    log.pass(12_000);

    log.ask("submit queue=kept tasks=" + list(300, String::valueOf));
    long set = token("acquire_all holder=K resources=" + list(299, i -> "kept/" + i));
    each("acquire_task queue=kept holder=K1", "acquire_task queue=kept holder=K2");
    each("release kept/7 token=" + set, "acquire_task queue=kept holder=K3");
    log.pass(40_000);
  }

  /**
   * More wait than one step can offer a task or drop, so a late one may be met before it lapses.
   */
  private void lateWaiters() {
    many(300, i -> "acquire_task queue=burst waitMs=9000 holder=B" + i);
    each("renew queue=burst ticket=B299", "submit queue=burst tasks=" + list(300, String::valueOf));
    long writer = token("acquire slow holder=W");
    many(300, i -> "acquire slow waitMs=1000 holder=E" + i);
    many(300, i -> "acquire_task queue=none waitMs=2000 holder=G" + i);
    many(3, i -> "acquire slow waitMs=9000 shared=true holder=H" + i);
    log.brokerTime += 1_000;
    log.ask("renew slow ticket=E299");
    log.brokerTime += 1_000;
    each("renew queue=none ticket=G299", "release slow token=" + writer);
    log.pass(40_000);
  }

  private void sizeOfAReply() {
    String large = "x".repeat(510_000);
    each("submit queue=fat tasks=a:" + large, "submit queue=fat tasks=b:" + large);
    log.ask("list_tasks queue=fat", "acquire_task queue=fat holder=F1");
    long first = token("acquire_task queue=fat holder=F1");
    each("transfer fat/a holder=F2 ifToken=" + first, "acquire_task queue=fat holder=F3");
    log.ask("renew queue=fat ticket=F3", "renew queue=fat ticket=F3", "acquire_handed holder=F2");
    log.ask("acquire_handed holder=F2", "acquire_handed holder=F2");
    String root = "r".repeat(400);
    long tree = token("acquire " + root + " holder=F4 subtree=true");
    String read = "read " + root;
    log.ask("write " + root + " token=" + tree + " value=" + "x".repeat(498_700));
    log.ask(read, read, read, "acquire " + root + "/leaf holder=F5");
    log.ask("submit queue=fat tasks=c:" + large + ",d:" + large);
    String ids = "submit queue=q tasks=" + list(1_000, i -> "y".repeat(500) + i);
    log.ask(List.of(Commands.parse(ids), Commands.parse(ids)));
    log.pass(40_000);
  }

  private void malformedCommands() {
    String tooLong = "n".repeat(513);
    each(
        "commit resources=a,b token=1 then=finish",
        "commit a token=1 changes=" + list(1_001, i -> i + ":v"),
        "commit a token=1 changes=k:v|resource=" + tooLong,
        "commit a token=1 changes=" + tooLong + ":v",
        "commit a token=1 changes=k:v|expectedVersion=-1",
        "commit a token=1 queue=q/ tasks=a",
        "submit queue=q tasks=" + list(1_001, String::valueOf),
        "submit queue=q tasks=" + tooLong,
        "purge a after=b",
        "list_tasks queue=q state=unknown",
        "list_entries after=" + "n".repeat(1_026),
        "list_leases a/ subtree=true",
        "acquire_task queue=q holder=A shared=true",
        "acquire a holder=A idempotencyKey=",
        "tick idempotencyKey=k");
    log.request("same", "", parse("inspect a idempotencyKey=same", "inspect b"));
    log.ask(Collections.nCopies(257, Commands.parse("list_leases")));
    quotas(0, 1);
    quotas(1, 0);
  }

  private void rareRefusals() {
    long token = token("acquire own holder=A" + FOR_LONG);
    each(
        "commit own then=release holder=B token=" + token,
        "commit own changes=k:v holder=A token=" + token,
        "commit own then=release token=" + (token + 1_000),
        "inspect own holder=B token=" + token,
        "commit nobody then=release token=" + token);
    log.ask("submit queue=short tasks=a|maxAttempts=1");
    log.ask("acquire_task queue=short holder=S ttlMs=1000 maxHoldMs=1500 graceMs=0");
    log.pass(900);
    log.ask("renew queue=short ticket=S");
    log.pass(1_000);
    log.ask("list_tasks queue=short state=failed");

    long reader = token("acquire seen holder=R shared=true subtree=true ttlMs=1000");
    log.pass(900);
    each("renew seen token=" + reader, "delete seen/a token=" + reader);
    log.pass(40_000);
  }

  /** A ticket outlives its task's lease, and a queue starts anew once its last task is purged. */
  private void endsOfTasks() {
    log.ask("submit queue=once tasks=a");
    log.ask("release once/a token=" + token("acquire_task queue=once holder=T1"));
    log.ask("commit once/a then=finish token=" + token("acquire_task queue=once holder=T2"));
    each("release queue=once ticket=T2", "renew queue=once ticket=T1", "purge once/a");
    each("renew queue=once ticket=T2", "submit queue=once tasks=a", "list_tasks queue=once");
  }

  /**
   * Each kind that rule version 2 added is repeated under one key, and then that key is misused.
   */
  private void idempotencyKeys() {
    long token = token("acquire keyed holder=A");
    for (String command :
        List.of(
            "submit queue=keyed tasks=a:v",
            "acquire_task queue=keyed holder=I",
            "commit keyed changes=k:v then=release token=" + token,
            "retry short/a",
            "list_tasks queue=keyed",
            "list_entries prefix=keyed",
            "list_leases prefix=keyed",
            "purge keyed")) {
      String key = " idempotencyKey=key" + log.nextOffset;
      each(command + key, command + key, "inspect keyed" + key);
    }
    String submit = "submit queue=keyed tasks=b idempotencyKey=alone";
    log.request("alone", "", List.of(Commands.parse(submit)));
    var narrator = new Narrator(log);
    for (int wait : List.of(900_000, 1)) {
      narrator.tell("idle " + wait);
      log.ask(submit);
    }
  }

  private void limits() {
    log.ask("submit queue=full tasks=a");
    quotas(1, 1);
    each("acquire_task queue=full holder=O1", "acquire_task queue=none holder=O2 waitMs=1000");
    quotas(1_000, 1_000);

    Command configure = Commands.parse("configure");
    configure.setSettings(MemoryLog.settings());
    configure.getSettings().setReplySchemaId(9);
    log.ask(configure);
    log.append("hello".getBytes(UTF_8), Map.of(Protocol.HELLO_HEADER, new byte[0]), null);
    configure.setSettings(MemoryLog.settings());
    configure.getSettings().getLimits().setMaxWaiters(0);
    configure.getSettings().getLimits().setMaxValueBytes(1);
    log.ask(configure);
    long token = token("acquire last holder=A");
    each(
        "acquire_task queue=none holder=O3 waitMs=1000",
        "acquire_all resources=last,other holder=O4 waitMs=1000",
        "submit queue=q tasks=a:xx",
        "commit last changes=k:xx token=" + token);
  }

  private void quotas(int inAll, int perPrincipal) {
    Command configure = Commands.parse("configure");
    configure.setQuotas(new Quotas(inAll, perPrincipal));
    log.ask(configure);
  }

  private long token(String acquire) {
    Outcome grant = log.ask(acquire);
    return grant.getToken();
  }

  /** Sends each command in a request of its own. */
  private void each(String... commands) {
    for (String command : commands) {
      log.ask(command);
    }
  }

  /** Sends numbered commands, a hundred in each request. */
  private void many(int count, IntFunction<String> command) {
    for (int from = 0; from < count; from += 100) {
      log.ask(
          IntStream.range(from, Math.min(count, from + 100))
              .mapToObj(command)
              .toArray(String[]::new));
    }
  }

  private static String list(int count, IntFunction<String> item) {
    return IntStream.range(0, count).mapToObj(item).collect(joining(","));
  }

  private static List<Command> parse(String first, String second) {
    return List.of(Commands.parse(first), Commands.parse(second));
  }
}
