package io.fencelog.coordinator.state;

/** The store was closed under a reader, as happens when its instance loses its role. */
public final class StoreClosedException extends RuntimeException {
  private static final long serialVersionUID = 1;

  StoreClosedException() {
    super("the state is closed");
  }
}
