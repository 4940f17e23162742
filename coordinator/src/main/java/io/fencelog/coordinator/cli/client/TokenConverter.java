package io.fencelog.coordinator.cli.client;

import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.TypeConversionException;

/** A token. An empty one is what a script passes on after an acquire that failed. */
final class TokenConverter implements ITypeConverter<Long> {
  @Override
  public Long convert(String text) {
    if (!text.strip().matches("[1-9][0-9]{0,15}")) {
      throw new TypeConversionException(
          "'" + text + "' is not a token, the number that acquire prints");
    }
    return Long.valueOf(text.strip());
  }
}
