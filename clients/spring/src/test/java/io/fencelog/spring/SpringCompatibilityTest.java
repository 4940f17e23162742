package io.fencelog.spring;

import static io.fencelog.spring.FencelogLockProviderTest.terms;
import static java.time.Duration.ZERO;

import io.fencelog.client.Fencelog;
import io.fencelog.coordinator.compatibility.JavaSurface;
import io.fencelog.coordinator.compatibility.Released;
import io.fencelog.testing.InMemoryCoordinator;
import io.micrometer.core.instrument.Meter;
import io.micrometer.core.instrument.Tag;
import io.micrometer.core.instrument.binder.MeterBinder;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.io.IOException;
import java.util.ArrayList;
import java.util.stream.Stream;
import net.javacrumbs.shedlock.core.LockProvider;
import org.junit.jupiter.api.Test;
import org.springframework.boot.actuate.health.HealthIndicator;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.bind.DataObjectPropertyName;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;

/** An application, its configuration and its dashboards must work with later releases. */
class SpringCompatibilityTest {
  @Test
  void thePublicTypes() throws Exception {
    Released.assertStillTrue("java-spring.txt", JavaSurface.ofPackage(FencelogLeader.class));
  }

  @Test
  void theProperties() throws IOException {
    String prefix = FencelogProperties.class.getAnnotation(ConfigurationProperties.class).prefix();
    Released.assertStillTrue(
        "properties.txt",
        Stream.of(FencelogProperties.class.getRecordComponents())
            .map(
                property ->
                    "%s.%s is a %s"
                        .formatted(
                            prefix,
                            DataObjectPropertyName.toDashedForm(property.getName()),
                            property.getGenericType().getTypeName()))
            .toList());
  }

  @Test
  void theMetersAndTheHealthIndicator() throws IOException {
    var facts = new ArrayList<String>();
    var registry = new SimpleMeterRegistry();
    try (var coordinator = new InMemoryCoordinator()) {
      Fencelog client = coordinator.connect();
      new ApplicationContextRunner()
          .withConfiguration(AutoConfigurations.of(IntegrationsAutoConfiguration.class))
          .withBean(Fencelog.class, () -> client)
          .withBean(FencelogLeader.class, () -> new FencelogLeader(client.lease("leader")))
          .run(
              context -> {
                context.getBeanProvider(MeterBinder.class).forEach(each -> each.bindTo(registry));
                context.getBean(LockProvider.class).lock(terms("job", ZERO)).orElseThrow().unlock();
                for (String name : context.getBeanNamesForType(HealthIndicator.class)) {
                  facts.add(name + " is a health indicator");
                }
              });
    }
    for (Meter meter : registry.getMeters()) {
      Meter.Id id = meter.getId();
      facts.add(
          "%s is a %s with the tags %s"
              .formatted(
                  id.getName(), id.getType(), id.getTags().stream().map(Tag::getKey).toList()));
    }
    Released.assertStillTrue("monitoring.txt", facts);
  }
}
