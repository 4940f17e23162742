package io.fencelog.coordinator.cli.cluster;

import java.util.OptionalInt;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.Option;
import picocli.CommandLine.TypeConversionException;

/** The replication factor of the topics that {@code init} and {@code restore} create. */
public final class ReplicationOptions {
  @Option(
      names = "--replication-factor",
      paramLabel = "N",
      converter = Converter.class,
      description = "Default: 3, or the number of brokers if there are fewer.")
  @Nullable Integer factor;

  public OptionalInt replicas() {
    return factor == null ? OptionalInt.empty() : OptionalInt.of(factor);
  }

  static final class Converter implements ITypeConverter<Integer> {
    @Override
    public Integer convert(String text) {
      if (!text.matches("[1-9][0-9]?")) {
        throw new TypeConversionException("it must be a number from 1 to 99");
      }
      return Integer.valueOf(text);
    }
  }
}
