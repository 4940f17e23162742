package io.fencelog.coordinator.tools.replay;

import static java.nio.file.StandardOpenOption.DELETE_ON_CLOSE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import io.fencelog.coordinator.log.OperatorException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.ClosedByInterruptException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;
import org.apache.kafka.common.errors.InterruptException;

/**
 * An allocator of memory outside the heap, in a mapped temporary file. The operating system keeps
 * as much of the file in memory as it can spare. A freed block is reused for the next allocation of
 * the same size.
 */
final class Arena implements AutoCloseable {
  /** Every address is a multiple of this, and none is 0. */
  static final int ALIGNMENT = 16;

  /** Also the largest block. No row is larger than a Kafka record, which is far smaller. */
  private static final int SEGMENT_BYTES = 8 << 20;

  private static final int SIZES_A_DOUBLING = 8;
  private static final ByteBuffer ZEROS = ByteBuffer.allocateDirect(64 << 10);

  private final FileChannel file;
  private final List<ByteBuffer> segments = new ArrayList<>();

  /** The head of the free list for each size. A free block holds the address of the next one. */
  private final long[] freed = new long[Integer.SIZE * SIZES_A_DOUBLING];

  private long end = ALIGNMENT;

  Arena() {
    try {
      file =
          FileChannel.open(
              Files.createTempFile("fencelog-replay", null), READ, WRITE, DELETE_ON_CLOSE);
    } catch (IOException e) {
      throw failure(e);
    }
  }

  /** Sizes are rounded up by as much as an eighth, so that there are few different ones. */
  static int blockSize(int bytes) {
    int step = Math.max(ALIGNMENT, Integer.highestOneBit(bytes) / SIZES_A_DOUBLING);
    return (bytes + step - 1) & -step;
  }

  private static int sizeIndex(int size) {
    int power = Integer.highestOneBit(size);
    return Integer.numberOfTrailingZeros(power) * SIZES_A_DOUBLING
        + (size - power) / (power / SIZES_A_DOUBLING);
  }

  /** Allocates a block and returns its address. The block is not zeroed. */
  long allocate(int bytes) {
    int size = blockSize(bytes);
    long address = freed[sizeIndex(size)];
    if (address != 0) {
      freed[sizeIndex(size)] = getLong(address);
      return address;
    }
    if (size >= SEGMENT_BYTES) {
      throw new IllegalArgumentException("a row of " + bytes + " bytes is too large");
    }
    long mapped = (long) segments.size() * SEGMENT_BYTES;
    if (end + size > mapped) {
      segments.add(map(mapped));
      end = Math.max(end, mapped);
    }
    end += size;
    return end - size;
  }

  void free(long address, int bytes) {
    int index = sizeIndex(blockSize(bytes));
    putLong(address, freed[index]);
    freed[index] = address;
  }

  /** Maps a segment. Writing zeros first makes a full disk an error here, not a crash later. */
  private ByteBuffer map(long start) {
    try {
      for (long at = start; at < start + SEGMENT_BYTES; ) {
        at += file.write(ZEROS.duplicate(), at);
      }
      return file.map(FileChannel.MapMode.READ_WRITE, start, SEGMENT_BYTES)
          .order(ByteOrder.nativeOrder());
    } catch (ClosedByInterruptException e) {
      throw new InterruptException("interrupted");
    } catch (IOException e) {
      throw failure(e);
    }
  }

  long getLong(long address) {
    return segment(address).getLong(offset(address));
  }

  void putLong(long address, long value) {
    segment(address).putLong(offset(address), value);
  }

  byte[] getBytes(long address, int length) {
    byte[] bytes = new byte[length];
    segment(address).get(offset(address), bytes);
    return bytes;
  }

  void putBytes(long address, byte[] bytes) {
    segment(address).put(offset(address), bytes);
  }

  private ByteBuffer segment(long address) {
    return segments.get((int) (address / SEGMENT_BYTES));
  }

  private static int offset(long address) {
    return (int) address & (SEGMENT_BYTES - 1);
  }

  private static OperatorException failure(IOException cause) {
    return new OperatorException(
        "cannot keep the replay's state in the temporary folder: " + cause.getMessage(), cause);
  }

  @Override
  public void close() {
    segments.clear();
    try (file) {
      // Java unmaps the file only at garbage collection, so truncate it to free the disk space now.
      file.truncate(0);
    } catch (IOException e) {
      // The space is then freed at garbage collection. Either the thread was interrupted, or this
      // system cannot truncate a mapped file.
    }
  }
}
