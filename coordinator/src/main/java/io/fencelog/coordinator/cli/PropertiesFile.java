package io.fencelog.coordinator.cli;

import io.fencelog.coordinator.log.OperatorException;
import java.io.IOException;
import java.io.StringReader;
import java.nio.charset.CharacterCodingException;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.Properties;

/** Reads a Java properties file in UTF-8. */
final class PropertiesFile {
  private PropertiesFile() {}

  static Map<String, String> read(Path file) {
    var parsed = new Properties();
    try {
      String text = Files.readString(file);
      if (text.indexOf('\0') >= 0) {
        throw new CharacterCodingException();
      }
      // A byte order mark would become part of the first name, and that setting would be lost.
      parsed.load(new StringReader(text.replaceFirst("^\uFEFF+", "")));
    } catch (IOException | IllegalArgumentException e) {
      throw new OperatorException("cannot read %s: %s".formatted(file, why(e)), e);
    }
    var properties = new HashMap<String, String>();
    parsed.forEach((name, value) -> properties.put(name.toString(), value.toString().strip()));
    return properties;
  }

  private static String why(Exception failure) {
    if (failure instanceof NoSuchFileException) {
      return "there is no such file";
    }
    if (failure instanceof AccessDeniedException) {
      return "permission denied";
    }
    if (failure instanceof CharacterCodingException) {
      return "save it as UTF-8";
    }
    if (failure instanceof IllegalArgumentException) {
      return "a backslash before a u starts an escape, so write it twice";
    }
    return String.valueOf(failure.getMessage());
  }
}
