package io.fencelog.testing;

import io.fencelog.coordinator.compatibility.JavaSurface;
import io.fencelog.coordinator.compatibility.Released;
import org.junit.jupiter.api.Test;

class TestDoubleCompatibilityTest {
  @Test
  void thePublicTypes() throws Exception {
    Released.assertStillTrue("java-testing.txt", JavaSurface.ofPackage(InMemoryCoordinator.class));
  }
}
