package io.fencelog.cli;

/** The exit codes, on which scripts rely. */
public final class Exit {
  public static final int DONE = 0;
  public static final int FAILED = 1;
  public static final int USAGE = 2;
  public static final int HELD = 10;
  public static final int LOST = 11;
  public static final int UNAVAILABLE = 12;
  public static final int VERSION_CONFLICT = 13;
  public static final int NOT_FOUND = 14;
  public static final int FINISHED = 15;

  private Exit() {}
}
