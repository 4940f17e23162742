package io.fencelog.cli.input;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.fencelog.cli.Failure;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/** Reads a file of UTF-8 line by line, and names the line in every error about it. */
public final class LineReader {
  /** Room for the largest value with every byte escaped. */
  private static final int MAX_LINE_BYTES = 5 << 20;

  private static final String NOT_UTF_8 = "it is not UTF-8 text; save the file as UTF-8";

  /** Takes a line that is not blank, without the space around it. */
  public interface Reader {
    void line(String text, long number) throws BadLine;
  }

  /** What is wrong with a line, as a sentence that can follow its number. */
  public static final class BadLine extends Exception {
    private static final long serialVersionUID = 1;

    public BadLine(String message) {
      super(message);
    }
  }

  private final Reader reader;
  private final ByteArrayOutputStream line = new ByteArrayOutputStream();
  private long number = 1;

  private LineReader(Reader reader) {
    this.reader = reader;
  }

  /** Reads a file, or standard input if its name is "-". */
  public static void read(String file, Reader reader) {
    var lines = new LineReader(reader);
    try (InputStream in = file.equals("-") ? System.in : Files.newInputStream(Path.of(file))) {
      lines.split(in);
    } catch (BadLine e) {
      throw Failure.usage(place(file, lines.number) + ": " + e.getMessage() + ". Nothing was sent");
    } catch (IOException e) {
      throw Failure.usage("cannot read " + name(file) + ": " + Failure.reason(e));
    }
  }

  public static String place(String file, long number) {
    return name(file) + ", line " + number;
  }

  private static String name(String file) {
    return file.equals("-") ? "standard input" : file;
  }

  /** Splits before it decodes, because a reader that decodes ahead cannot say which line is bad. */
  private void split(InputStream in) throws IOException, BadLine {
    byte[] buffer = new byte[1 << 16];
    byte previous = 0;
    for (int count = in.read(buffer); count >= 0; count = in.read(buffer)) {
      int start = 0;
      for (int i = 0; i < count; previous = buffer[i++]) {
        if (buffer[i] == '\r' || buffer[i] == '\n') {
          line.write(buffer, start, i - start);
          start = i + 1;
          if (buffer[i] == '\r' || previous != '\r') {
            endLine();
          }
        }
      }
      line.write(buffer, start, count - start);
      if (line.size() > MAX_LINE_BYTES) {
        throw new BadLine("it is longer than 5 MiB");
      }
    }
    endLine();
  }

  private void endLine() throws BadLine {
    String text = decode();
    if (text == null || text.indexOf('\0') >= 0) {
      throw new BadLine(NOT_UTF_8);
    }
    // Files that were joined may have a byte order mark on any line.
    text = text.substring(text.startsWith("\uFEFF") ? 1 : 0).strip();
    if (!text.isEmpty()) {
      reader.line(text, number);
    }
    line.reset();
    number++;
  }

  private @Nullable String decode() {
    try {
      return UTF_8.newDecoder().decode(ByteBuffer.wrap(line.toByteArray())).toString();
    } catch (CharacterCodingException e) {
      return null;
    }
  }
}
