package io.fencelog.coordinator.tools.history;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.node.ObjectNode;
import io.fencelog.coordinator.tools.replay.Meter;
import io.fencelog.coordinator.tools.replay.RecordedLog;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** The history of a file that subtree leases and several shared leases have covered. */
class SharedHistoryTest {
  private static final String FILE = "src/app.py";

  private final RecordedLog log = new RecordedLog(0);

  @BeforeEach
  void work() {
    ask("acquire src holder=A subtree=true", "acquire sr holder=X subtree=true");
    ask("write src/app.py key=k value=one token=1", "write src/other.py value=x token=1");
    ask("release src token=1 coolDownMs=900");
    ask("revoke src", "acquire src holder=Y", "acquire src/app.py/z holder=Z subtree=true");
    ask("release src token=4", "release src/app.py/z token=4");
    ask("acquire src/app.py holder=B shared=true");
    ask("acquire src/app.py holder=C shared=true", "acquire src holder=D shared=true subtree=true");
    ask("write src/app.py key=k value=stale token=1", "write src value=x token=7");
    ask("release src/app.py token=6");
  }

  @Test
  void showsEveryoneWhoHeldTheName() {
    assertThat(lines(changes(null)))
        .isEqualTo(
            """
            1 GRANTED token=1 holder=A via=src principal=p (asserted) [subtree]
            2 WRITTEN key=k version=1 token=1 holder=A via=src principal=p (asserted) value=one
            3 RELEASED cause=RELEASED token=1 holder=A via=src coolDownMs=900 principal=p (asserted) [subtree]
            4 COOL_DOWN_ENDED cause=REVOKED token=1 holder=A via=src actor=p (asserted) [subtree]
            6 GRANTED_SHARED token=6 holder=B principal=p (asserted) [shared]
            7 GRANTED_SHARED token=7 holder=C principal=p (asserted) [shared]
            7 GRANTED_SHARED token=7 holder=D via=src principal=p (asserted) [shared] [subtree]
            8 REFUSED command=WRITE code=STALE_TOKEN key=k token=1 holder=A via=src principal=p (asserted)
            9 RELEASED cause=RELEASED token=6 holder=B principal=p (asserted) [shared]\
            """);
  }

  @Test
  void aKeyLeavesOutTheLeasesAndStillNamesThem() {
    assertThat(changes("k"))
        .map(fact -> fact.get("kind").asText() + " " + fact.get("via").asText())
        .containsExactly("WRITTEN src", "REFUSED src");
  }

  @Test
  void showsAllTheLeasesOfAMoment() {
    assertThat(lines(at(7)))
        .isEqualTo(
            """
            7 LEASE state=HELD token=7 holder=D via=src remainingMs=30000 principal=p (asserted) [shared] [subtree]
            7 LEASE state=HELD token=6 holder=B remainingMs=30000 principal=p (asserted) [shared]
            7 LEASE state=HELD token=7 holder=C remainingMs=30000 principal=p (asserted) [shared]
            2 ENTRY key=k version=1 token=1 value=one\
            """);
    assertThat(lines(at(3)))
        .startsWith(
            "3 LEASE state=HELD cause=RELEASED token=1 holder=\"(cool-down)\" via=src remainingMs=900 [subtree]\n");
    assertThat(lines(at(4))).startsWith("4 LEASE state=FREE\n");
  }

  @Test
  void jsonAndCsvNameTheResourceAndTheRoot() {
    ObjectNode grant = changes(null).get(6);

    assertThat(grant)
        .hasToString(
            """
            {"kind":"GRANTED_SHARED","resource":"src/app.py","position":7,"time":"2030-01-31T12:00:00.000Z","index":1,"token":7,"holder":"D","principal":"p","authenticated":false,"shared":true,"subtree":true,"via":"src"}\
            """);
    assertThat(HistoryCsv.of(grant))
        .startsWith(
            """
            "2030-01-31T12:00:00.000Z",7,1,"GRANTED_SHARED","src/app.py","src",true,true,7,"D","p",,false,,\
            """);
  }

  private void ask(String... commands) {
    log.askAs("r" + log.commands.size(), "p", commands);
  }

  private List<ObjectNode> changes(String key) {
    List<ObjectNode> facts = new ArrayList<>();
    new History(log, FILE, key, Meter.NONE).changes(Moment.START, Moment.END, facts::add);
    return facts;
  }

  private List<ObjectNode> at(long position) {
    List<ObjectNode> facts = new ArrayList<>();
    new History(log, FILE, null, Meter.NONE).at(Moment.position(position), facts::add);
    return facts;
  }

  private static String lines(List<ObjectNode> facts) {
    List<String> lines =
        facts.stream().map(fact -> HistoryText.of(fact).substring(24).strip()).toList();
    return String.join("\n", lines).replaceAll(" +", " ");
  }
}
