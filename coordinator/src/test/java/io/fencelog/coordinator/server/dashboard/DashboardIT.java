package io.fencelog.coordinator.server.dashboard;

import java.nio.file.Path;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.ClassOrderer;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.TestClassOrder;
import org.junit.jupiter.api.io.TempDir;

/**
 * The page in a real browser. The subjects are nested here so that they run in one JVM, with one
 * server and one browser. To run one alone, name it: {@code -Dit.test='DashboardIT$Searching'}.
 */
@TestClassOrder(ClassOrderer.OrderAnnotation.class)
class DashboardIT {
  @BeforeAll
  static void start(@TempDir Path folder) {
    BrowserCases.startShared(folder);
  }

  @AfterAll
  static void stop() {
    BrowserCases.stopShared();
  }

  /** These come first, while no other test's waiter is adding to the log. */
  @Nested
  @Order(1)
  class Access extends AccessCases {}

  @Nested
  class History extends HistoryCases {}

  @Nested
  class Layout extends LayoutCases {}

  @Nested
  class Leases extends LeaseCases {}

  @Nested
  class Namespaces extends NamespaceCases {}

  @Nested
  class Queues extends QueueCases {}

  @Nested
  class Searching extends SearchCases {}

  @Nested
  class Sharing extends SharingCases {}

  /** These come last, because they replace the server. */
  @Nested
  @Order(Integer.MAX_VALUE)
  class Outages extends OutageCases {}
}
