package io.fencelog.coordinator.server.dashboard;

import static com.microsoft.playwright.assertions.PlaywrightAssertions.assertThat;
import static io.fencelog.coordinator.server.access.Verb.READ;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.fencelog.coordinator.dev.embedded.Ports;
import io.fencelog.coordinator.log.Cluster;
import io.fencelog.coordinator.server.access.Key;
import io.fencelog.coordinator.server.access.KeyFile;
import io.fencelog.coordinator.server.access.Keys;
import io.fencelog.coordinator.server.http.Listener;
import io.fencelog.coordinator.service.Service;
import io.fencelog.coordinator.streams.SchemaSource;
import io.fencelog.coordinator.testing.Http;
import io.fencelog.coordinator.testing.TestKafka;
import io.fencelog.schemas.Namespace;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The choice of namespace, on a server of its own. */
abstract class NamespaceCases extends BrowserCases {
  private static String issue(Path keys, Namespace... namespaces) {
    Key.Issued issued = Key.issue("ops", List.of(READ), List.of(""), namespaces);
    KeyFile.edit(keys, all -> all.add(issued.key()));
    return issued.secret();
  }

  @Test
  void aKeyIsOfferedItsOwnNamespacesAndAFailedOneLeadsToTheOthers(@TempDir Path folder) {
    // A namespace without topics fails.
    List<Cluster> all =
        List.of(TestKafka.unusedNamespace(), TestKafka.newNamespace(), TestKafka.unusedNamespace());
    Namespace failed = all.get(0).namespace();
    Namespace sound = all.get(1).namespace();
    Path keys = folder.resolve("keys.json");
    String both = issue(keys, failed, sound);
    String other = issue(keys, all.get(2).namespace());
    var listener = new Listener(Ports.LOOPBACK, 0, new Keys(keys), null, List.of());
    var options =
        new Service.Options(
            all, unused -> TestKafka.newFolder(), SchemaSource.NONE, listener, null, null);
    try (Service several = Service.start(options)) {
      var health = new Http(several.url() + "/ns/" + failed);
      await().atMost(Duration.ofMinutes(2)).until(() -> health.get("/healthz").status() == 503);
      page.navigate(several.url());
      enter(both);
      assertThat(at("h1")).hasText("This namespace has failed");
      assertThat(at(".detour a")).hasText(new String[] {sound.name()});
      at(".detour a").click();
      assertThat(at("#connection")).hasText("Live");
      assertThat(page).hasURL(several.url() + "/ns/" + sound + "/");

      page.setViewportSize(360, 700);
      assertThat(at("#namespaces button")).isVisible();
      assertThat(page.evaluate("document.documentElement.scrollWidth")).isEqualTo(360);
      page.getByLabel("Namespace " + sound).press("Enter");
      assertThat(at("#namespace-menu a")).hasText(new String[] {failed + "Failed", sound.name()});
      page.keyboard().press("Tab");
      page.keyboard().press("Enter");
      assertThat(at("h1")).hasText("This namespace has failed");
      assertThat(page).hasURL(several.url() + "/ns/" + failed + "/");
      page.getByText("Use another key").click();
      assertThat(at(".key-form")).isVisible();

      page.navigate(several.url() + "/ns/" + sound);
      enter(other);
      assertThat(at("h1")).hasText("This key is for another namespace");
      assertThat(at(".detour a span:first-child")).hasText(all.get(2).namespace().name());
      assertThat(at("#namespaces")).isEmpty();
    }
  }
}
