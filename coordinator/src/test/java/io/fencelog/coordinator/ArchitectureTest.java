package io.fencelog.coordinator;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.classes;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import org.jspecify.annotations.NullMarked;
import org.junit.jupiter.api.Test;

class ArchitectureTest {
  private static final String RULES = "io.fencelog.coordinator.rules";
  private static final JavaClasses PRODUCT =
      new ClassFileImporter()
          .withImportOption(ImportOption.Predefined.DO_NOT_INCLUDE_TESTS)
          .importPackages("io.fencelog");

  @Test
  void theRulesUseOnlyDataAndAvro() {
    classes()
        .that()
        .resideInAPackage(RULES)
        .should()
        .onlyDependOnClassesThat()
        .resideInAnyPackage(
            RULES,
            "io.fencelog.avro",
            "io.fencelog.state",
            "io.fencelog.schemas",
            "org.apache.avro..",
            "com.fasterxml.jackson.core",
            "org.jspecify..",
            "java..")
        .check(PRODUCT);
  }

  @Test
  void theRulesHaveNoClockThreadRandomnessOrIo() {
    noClasses()
        .that()
        .resideInAPackage(RULES)
        .should()
        .dependOnClassesThat()
        .haveNameMatching(
            "java\\.lang\\.(System|Runtime|Thread.*)|java\\.time\\.(?!Duration).*"
                + "|java\\.util\\.(Date|Timer|UUID|.*Random.*|(concurrent|logging)\\..*)"
                + "|java\\.(net|nio\\.file|nio\\.channels)\\..*|java\\.io\\.(?!IOException).*"
                + "|.*SecureRandom|io\\.fencelog\\.schemas\\.(Registry|WireSer|WireDeser).*")
        .check(PRODUCT);
  }

  @Test
  void packagesDependOneWay() {
    slices().matching("io.fencelog.coordinator.(*)..").should().beFreeOfCycles().check(PRODUCT);
  }

  /** NullAway passes over a package that is not marked. */
  @Test
  void everyHandWrittenPackageIsNullChecked() {
    assertThat(PRODUCT)
        .filteredOn(type -> !type.isAnnotatedWith("org.apache.avro.specific.AvroGenerated"))
        .extracting(type -> type.getPackage())
        .filteredOn(in -> !in.isAnnotatedWith(NullMarked.class))
        .isEmpty();
  }
}
