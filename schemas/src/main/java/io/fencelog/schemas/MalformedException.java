package io.fencelog.schemas;

/** Bytes that are not what their framing or schema says they are. */
public final class MalformedException extends RuntimeException {
  private static final long serialVersionUID = 1;

  /** The message may end up in an event, so it is fixed text that quotes no input. */
  public MalformedException(String message) {
    super(message);
  }
}
