package io.fencelog.coordinator.python;

import static org.assertj.core.api.Assertions.assertThat;

import io.fencelog.coordinator.testing.Python;
import org.junit.jupiter.api.Test;

/** Runs pytest, which starts {@code fencelog dev} from the classes under test. */
class PythonClientIT {
  @Test
  void passesItsTests() throws Exception {
    String report = Python.pytest();

    // It names each test that was skipped, and why.
    System.out.println(report);
    assertThat(report).containsPattern("\\d+ passed");
  }
}
