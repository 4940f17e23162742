package io.fencelog.cli.input;

import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.TypeConversionException;

/**
 * Parses a token. It rejects an empty one, which is what a script passes on after a failed acquire.
 */
public final class TokenConverter implements ITypeConverter<Long> {
  @Override
  public Long convert(String text) {
    if (!text.strip().matches("[1-9][0-9]{0,15}")) {
      throw new TypeConversionException(
          "'" + text + "' is not a token, the number that acquire prints");
    }
    return Long.valueOf(text.strip());
  }
}
