package io.fencelog.schemas;

import static org.apache.avro.SchemaNormalization.toParsingForm;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.function.Predicate;
import org.apache.avro.Schema;
import org.apache.avro.io.DatumReader;
import org.apache.avro.io.Encoder;
import org.apache.avro.io.FastReaderBuilder;
import org.apache.avro.specific.SpecificData;
import org.apache.avro.specific.SpecificRecordBase;

/**
 * Turns one of Fencelog's generated records into bytes and back. Immutable and thread-safe.
 *
 * @param <T> the generated class
 */
public final class Codec<T extends SpecificRecordBase> {
  /**
   * A generated class's {@code customEncode}, which is several times faster than a datum writer.
   *
   * @param <T> the generated class
   */
  public interface Encoding<T> {
    void encode(T record, Encoder out) throws IOException;
  }

  private interface Reading<T> {
    T read(StrictDecoder in) throws IOException;
  }

  private final Schema schema;
  private final Encoding<T> encoding;
  private final Reading<T> reader;
  private final Predicate<T> canEncode;

  public Codec(Schema schema, Encoding<T> encoding) {
    this(schema, encoding, plain(schema), record -> true);
  }

  private Codec(Schema schema, Encoding<T> encoding, Reading<T> reader, Predicate<T> canEncode) {
    this.schema = schema;
    this.encoding = encoding;
    this.reader = reader;
    this.canEncode = canEncode;
  }

  @SuppressWarnings("unchecked") // The schema names the class.
  private static <T> Reading<T> plain(Schema schema) {
    var reader = new PlainReader(schema, new OwnClasses());
    return in -> (T) reader.readRecord(in);
  }

  private static <T> Reading<T> resolving(Schema writer, Schema schema) {
    try {
      DatumReader<T> reader =
          new FastReaderBuilder(new OwnClasses()).createDatumReader(writer, schema);
      return in -> reader.read(null, in);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** A codec that decodes what was written with another schema. Costly to make: keep it. */
  Codec<T> writtenWith(Schema writer) {
    return new Codec<>(schema, encoding, resolving(writer, schema), canEncode);
  }

  /** A codec for the layout of a rule version, which may lack the last fields and symbols. */
  Codec<T> inLayoutOf(Schema version) {
    if (toParsingForm(version).equals(toParsingForm(schema))) {
      return this;
    }
    var writer = new PlainWriter(version, schema);
    return new Codec<>(schema, writer::write, plain(version), writer::canWrite);
  }

  /** Whether this codec's layout has every field and symbol that the record uses. */
  public boolean canEncode(T record) {
    return canEncode.test(record);
  }

  /** The bare Avro body. */
  public byte[] encode(T record) {
    return encode(new byte[0], record);
  }

  private byte[] encode(byte[] prefix, T record) {
    if (!canEncode(record)) {
      // A field that was dropped might be a precondition.
      throw new IllegalArgumentException(
          "this " + schema.getName() + " needs a later rule version");
    }
    var bytes = new ArrayEncoder();
    try {
      bytes.writeFixed(prefix);
      encoding.encode(record, bytes);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return bytes.toByteArray();
  }

  /** A record value in {@linkplain Framing Confluent's framing}. */
  public byte[] frame(int schemaId, T record) {
    return encode(Framing.prefix(schemaId), record);
  }

  /**
   * Reads a bare Avro body.
   *
   * @throws MalformedException if it is not exactly one record
   */
  public T decode(byte[] body) {
    return decode(body, 0);
  }

  private T decode(byte[] bytes, int start) {
    var decoder = new StrictDecoder(bytes, start);
    try {
      T record = reader.read(decoder);
      decoder.requireEnd();
      return record;
    } catch (MalformedException e) {
      throw e;
    } catch (IOException | RuntimeException e) {
      // Use a fixed message: a replay must reproduce this text, and Avro's own wording may change
      // between versions.
      var malformed = new MalformedException("the body does not match its schema");
      malformed.initCause(e);
      throw malformed;
    }
  }

  /**
   * Reads a framed value, whose {@linkplain Framing#schemaId schema} the caller has looked at.
   *
   * @throws MalformedException if it is not exactly one record
   */
  public T unframe(byte[] value) {
    return decode(value, Framing.PREFIX_BYTES);
  }

  /**
   * Finds the generated classes without Avro's global list of trusted ones, which would need a JVM
   * flag from our users. Only the reader's schema, which is compiled in, ever names a class.
   */
  private static final class OwnClasses extends SpecificData {
    @Override
    public Class<?> getClass(Schema schema) {
      if (schema.getType() != Schema.Type.RECORD && schema.getType() != Schema.Type.ENUM) {
        return super.getClass(schema);
      }
      try {
        return Class.forName(schema.getFullName(), false, Codec.class.getClassLoader());
      } catch (ClassNotFoundException e) {
        throw new IllegalStateException("no generated class for " + schema.getFullName(), e);
      }
    }
  }
}
