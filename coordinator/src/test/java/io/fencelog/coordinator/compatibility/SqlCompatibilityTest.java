package io.fencelog.coordinator.compatibility;

import io.fencelog.client.internal.sql.Script;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

/** The fence's tables are made once, in the user's database, and nothing migrates them. */
class SqlCompatibilityTest {
  @Test
  void theTablesStayAsTheyAre() throws IOException {
    List<String> facts = new ArrayList<>();
    for (String dialect : List.of("postgresql", "mysql", "sqlite", "d1")) {
      for (String statement : Script.of(dialect).part("tables")) {
        facts.add(dialect + ": " + statement.replaceAll("\\s+", " ").strip());
      }
    }
    Released.assertStillTrue("sql.txt", facts);
  }
}
