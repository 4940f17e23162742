package io.fencelog.coordinator.tools.history;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.time.ZoneOffset.UTC;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.node.ObjectNode;
import io.fencelog.avro.Command;
import io.fencelog.avro.Outcome;
import io.fencelog.avro.Request;
import io.fencelog.avro.Settings;
import io.fencelog.coordinator.rules.Decision;
import io.fencelog.coordinator.rules.LogRecord;
import io.fencelog.coordinator.rules.RandomCommands;
import io.fencelog.coordinator.testing.Commands;
import io.fencelog.coordinator.testing.MemoryLog;
import io.fencelog.coordinator.tools.replay.Meter;
import io.fencelog.coordinator.tools.replay.RecordedLog;
import io.fencelog.schemas.RuleVersion;
import io.fencelog.schemas.WireSchema;
import java.time.Instant;
import java.time.LocalDate;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class SearchTest {
  private static final Filter ALL = new Filter(null, "", null, null, null, false);
  private static final long HOUR = 3_600_000;

  private RecordedLog log = new RecordedLog(0);

  @Test
  void showsEverythingThatAPrincipalDid() {
    ask("ann", "acquire doc holder=A", "write doc key=k value=v token=1");
    ask("x", "acquire doc holder=X", "write doc value=forged token=1");
    ask("x", "read doc key=k", "read doc key=none", "inspect doc", "list_entries prefix=d");
    ask("x", "acquire doc holder=X waitMs=5000 ticket=w", "renew doc ticket=w");
    ask("x", "release doc ticket=w", "revoke doc reason=mine");
    ask("x", "transfer free holder=B principal=bob");
    ask("x", "submit queue=q tasks=1", "submit queue=q tasks=1", "acquire_task queue=no holder=X");
    ask("x", "purge doc", "purge prefix=none/");
    Settings settings = MemoryLog.settings();
    settings.getLimits().setMaxWaiters(7);
    Command configure = Commands.parse("configure");
    configure.setSettings(settings);
    send("x", List.of(configure));
    ask("x", "tick", "acquire_all resources=a,b holder=X ticket=set");
    ask("x", "renew a token=10", "renew a token=3");
    ask("bob", "revoke a", "acquire other holder=B");
    ask("x", "configure");

    assertThat(lines(principal("x")))
        .isEqualTo(
            """
            2 REFUSED resource=doc command=ACQUIRE code=HELD holder=X principal=x
            2 REFUSED resource=doc command=WRITE code=FORBIDDEN key="" token=1 holder=A principal=x
            3 READ resource=doc command=READ key=k version=1 principal=x
            3 REFUSED resource=doc command=READ code=NOT_FOUND key=none principal=x
            3 INSPECTED resource=doc command=INSPECT principal=x
            3 LISTED resource=d command=LIST_ENTRIES principal=x
            4 QUEUED resource=doc command=ACQUIRE holder=X principal=x
            5 WITHDRAWN resource=doc command=RELEASE principal=x
            5 REVOKED resource=doc cause=REVOKED token=1 holder=A reason=mine principal=ann actor=x
            6 GRANTED resource=free command=TRANSFER token=6 holder=B principal=bob actor=x
            7 TASK_SUBMITTED resource=q/1 actor=x
            7 UNCHANGED resource=q/ command=SUBMIT principal=x
            7 REFUSED resource=no/ command=ACQUIRE_TASK code=FINISHED holder=X principal=x
            8 PURGED resource=doc actor=x
            8 DELETED resource=doc key=k version=2 token=8 holder="(purge)" principal=x
            8 UNCHANGED resource=none/ command=PURGE principal=x
            9 CONFIGURED command=CONFIGURE message="max-waiters 7" principal=x
            10 GRANTED resource=a token=10 holder=X principal=x
            10 GRANTED resource=b token=10 holder=X principal=x
            11 REFUSED resource=a command=RENEW code=STALE_TOKEN token=3 principal=x
            12 REVOKED resource=a cause=REVOKED token=10 holder=X principal=x actor=bob
            13 INSPECTED command=CONFIGURE principal=x\
            """);
    assertThat(lines(new Filter("a", "", null, "x", null, true)))
        .contains("11 RENEWED resource=a command=RENEW token=10 holder=X principal=x");
    assertThat(lines(principal("bob"))).contains("6 GRANTED resource=free command=TRANSFER");
  }

  @Test
  void aPrefixIncludesWhatReachesItFromAbove() {
    ask("p", "acquire src holder=A subtree=true", "acquire sr holder=B subtree=true");
    ask("p", "write src/app/a value=1 token=1", "write src/lib/a value=2 token=1");
    ask("p", "release src token=1", "list_entries", "list_leases prefix=docs/");
    ask("p", "commit src token=1 changes=k:3|resource=src/app/b");
    ask("p", "acquire src holder=C", "acquire_all resources=src,src/apple holder=D waitMs=9000");
    ask("p", "configure");

    assertThat(lines(new Filter(null, "src/app", null, null, null, false)))
        .isEqualTo(
            """
            1 GRANTED resource=src token=1 holder=A principal=p [subtree]
            2 WRITTEN resource=src/app/a key="" version=1 token=1 holder=A via=src principal=p value=1
            3 RELEASED resource=src cause=RELEASED token=1 holder=A principal=p [subtree]
            3 LISTED resource="" command=LIST_ENTRIES principal=p
            4 REFUSED resource=src/app/b command=COMMIT code=LEASE_ENDED cause=RELEASED token=1 holder=A via=src principal=p
            5 QUEUED resource=src/apple resourceCount=2 command=ACQUIRE_ALL holder=D principal=p\
            """);
  }

  @Test
  void aStaleWriteIsTracedToItsHolderHoweverManyGrantsCameSince() {
    ask("p", "acquire job holder=zombie", "acquire job2 holder=other");
    for (int i = 0; i < 101; i++) {
      List<String> cycle = new ArrayList<>();
      for (int name = 0; name < 100; name++) {
        cycle.add("acquire n%s holder=h ticket=t%s".formatted(name, i));
        cycle.add("revoke n" + name);
      }
      ask("p", cycle.toArray(String[]::new));
    }
    ask(
        "p",
        "revoke job",
        "revoke job2",
        "write job2 token=1 value=v",
        "write job token=1 value=v");

    assertThat(search(new Filter(null, "", "", null, "zombie", false), Span.ALL))
        .map(row -> row.path("kind").asText() + " " + row.path("resource").asText())
        .containsExactly("REFUSED job");
  }

  @Test
  void aReleaseIsAuthenticatedOnlyIfItsOwnSenderWas() {
    ask("ann", "submit queue=q tasks=1");
    askAuthenticated("ann", "acquire doc holder=A", "acquire_task queue=q holder=A");
    ask("ann", "release doc token=2", "commit q/1 token=2 then=finish", "acquire own holder=A");
    askAuthenticated("ann", "release own token=3");

    assertThat(search(principal("ann"), new Span(Moment.position(2), Moment.END)))
        .map(row -> row.path("kind").asText() + " " + row.path("authenticated"))
        .containsExactly(
            "GRANTED true",
            "GRANTED true",
            "RELEASED false",
            "TASK_FINISHED false",
            "RELEASED false",
            "GRANTED false",
            "RELEASED true");
  }

  @Test
  void aHolderIsFoundByTheTokenOfACommitThatSubmitsOrOfAnothersWrite() {
    ask("p", "acquire doc holder=A");
    ask("p", "commit doc token=1 queue=q tasks=1", "submit queue=q tasks=2");
    ask("p", "write doc token=1 holder=B value=v");
    String submitted = "2 TASK_SUBMITTED resource=q/1 token=1 holder=A actor=p";
    String refused =
        "3 REFUSED resource=doc command=WRITE code=FORBIDDEN key=\"\" token=1 holder=B principal=p";

    assertThat(lines(new Filter(null, "", null, null, "A", false)).lines().skip(1))
        .containsExactly(submitted, refused);
    assertThat(lines(new Filter(null, "q/", null, null, "A", false))).isEqualTo(submitted);
    assertThat(lines(new Filter(null, "", null, null, "B", false))).isEqualTo(refused);
  }

  @Test
  void namesTheSwitchOfRuleVersion() {
    log = new RecordedLog(0, RuleVersion.V1);
    ask("p", "acquire job holder=A");
    log.switchToNewest();

    assertThat(lines(ALL)).containsSubsequence("1 GRANTED", "2 CONFIGURED", "rule-version 2");
  }

  @Test
  void noCommandOrOutputOfARandomLogIsLeftOut() {
    var random = new Random(20);
    var commands = new RandomCommands(random);
    for (int i = 0; i < 1_500; i++) {
      log.time += random.nextInt(200);
      send(random.nextInt(8) == 0 ? "y" : "x", commands.next().subList(0, 1));
      commands.learn(log.decisions.get(log.decisions.size() - 1));
    }
    List<ObjectNode> all = search(new Filter(null, "", null, null, null, true), Span.ALL);
    Set<Long> positions =
        all.stream().map(row -> row.get("position").asLong()).collect(Collectors.toSet());

    for (Decision decision : log.decisions.subList(1, log.decisions.size())) {
      var reply = decision.deliveries().get(0).reply();
      Outcome outcome = reply.getOutcomes().get(0);
      if (outcome.getFirstPosition() == null) {
        assertThat(positions).as("%s", reply).contains(reply.getPosition());
      }
    }
    List<ObjectNode> outputs = all.stream().filter(row -> row.has("index")).toList();
    assertThat(outputs)
        .hasSize(log.events.size() + log.writes.size())
        .isSortedAccordingTo(
            Comparator.<ObjectNode>comparingLong(row -> row.get("position").asLong())
                .thenComparingInt(row -> row.get("index").asInt()));
    assertThat(all.stream().flatMap(ObjectNode::propertyStream).map(Map.Entry::getKey).distinct())
        .isSubsetOf(HistoryCsv.HEADER.split(",", -1));
    assertThat(search(new Filter(null, "", null, "y", null, true), Span.ALL))
        .isNotEmpty()
        .isEqualTo(
            all.stream()
                .filter(
                    row ->
                        row.path("principal").asText().equals("y")
                            || row.path("actor").asText().equals("y"))
                .toList());
  }

  @Test
  void aDayIsWholeThoughTheClocksChangeOrTheBrokersJumps() {
    Span day = Span.of(LocalDate.parse("2030-03-31"), ZoneId.of("Europe/Berlin"));
    long midnight = Instant.parse("2030-03-30T23:00:00Z").toEpochMilli();
    long[] times = {-1, 0, 99 * HOUR, HOUR, 23 * HOUR - 1, 23 * HOUR};
    for (long time : times) {
      log.time = midnight + time;
      ask("x", "inspect job");
    }

    assertThat(search(ALL, day)).map(row -> row.get("position").asInt()).containsExactly(2, 4, 5);
    assertThat(coverage(day).lines(ZoneId.of("Europe/Berlin"), null))
        .containsExactly(
            "Asked:    from 2030-03-31T00:00:00.000+01:00 to 2030-03-31T23:59:59.999+02:00",
            "Covered:  position 2 (2030-03-31T00:00:00.000+01:00) to position 5 (2030-03-31T23:59:59.999+02:00) of fencelog.commands in memory");
  }

  @Test
  void saysWhereTheLogFallsShortOfTheSpan() {
    ask("x", "inspect job");
    Coverage day = coverage(Span.of(LocalDate.parse("2030-01-31"), UTC));
    String end = "Missing:  all after position 1 (2030-01-31T12:00:00.000Z), ";

    assertThat(day.lines(UTC, null)).last().isEqualTo(end + "where the backup ends");
    assertThat(day.lines(UTC, Instant.parse("2030-01-31T13:00:00Z")))
        .last()
        .isEqualTo(end + "which is yet to come");
    assertThat(day.lines(UTC, Instant.parse("2030-02-01T00:00:00Z")))
        .last()
        .isEqualTo("Note:     the log begins at position 0 (2030-01-31T12:00:00.000Z)");
    assertThat(coverage(Span.ALL).lines(UTC, Instant.EPOCH))
        .singleElement()
        .asString()
        .startsWith("Covered");
    assertThat(coverage(new Span(Moment.START, Moment.position(1))).lines(UTC, null)).hasSize(1);
    assertThat(coverage(Span.of(LocalDate.parse("2030-01-30"), UTC)).lines(UTC, null))
        .anyMatch(line -> line.startsWith("Covered:  nothing"));
  }

  @Test
  void saysThatARestoredLogLacksWhatCameBefore() {
    log = new RecordedLog(1_000);
    ask("", "restore_token job token=5 holder=A principal=x", "open");
    ask("x", "write job token=5 value=late");

    assertThat(lines(principal("x")))
        .containsPattern("1001 EXPIRED .* holder=A .*\n1002 REFUSED .* token=5 holder=A ");
    assertThat(coverage(Span.ALL).lines(UTC, Instant.EPOCH))
        .last()
        .asString()
        .startsWith(
            "Missing:  all before position 1000 (2030-01-31T12:00:00.000Z), where the namespace was restored");
    assertThat(coverage(new Span(Moment.position(1_001), Moment.END)).lines(UTC, Instant.EPOCH))
        .hasSize(1);
  }

  private static Filter principal(String name) {
    return new Filter(null, "", null, name, null, false);
  }

  private void ask(String principal, String... commands) {
    log.askAs("r" + log.commands.size(), principal, commands);
  }

  private void askAuthenticated(String principal, String... commands) {
    var request = new Request(Stream.of(commands).map(Commands::parse).toList(), principal, true);
    append(WireSchema.REQUEST.frame(MemoryLog.settings(), request));
  }

  private void send(String principal, List<Command> commands) {
    append(MemoryLog.framed(principal, commands));
  }

  private void append(byte[] value) {
    int offset = log.commands.size();
    log.append(new LogRecord(offset, log.time, ("r" + offset).getBytes(UTF_8), Map.of(), value));
  }

  private Coverage coverage(Span span) {
    return Search.run(log, ALL, span, Meter.NONE, row -> {});
  }

  private List<ObjectNode> search(Filter filter, Span span) {
    List<ObjectNode> rows = new ArrayList<>();
    Search.run(log, filter, span, Meter.NONE, rows::add);
    return rows;
  }

  private String lines(Filter filter) {
    return search(filter, Span.ALL).stream()
        .map(row -> HistoryText.of(row, true).substring(24).strip())
        .map(line -> line.replace(" (asserted)", "").replaceAll(" +", " "))
        .collect(Collectors.joining("\n"));
  }
}
