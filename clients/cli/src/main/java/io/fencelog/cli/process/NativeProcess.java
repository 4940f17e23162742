package io.fencelog.cli.process;

import static java.lang.ProcessBuilder.Redirect.PIPE;

import com.sun.jna.LastErrorException;
import com.sun.jna.Memory;
import com.sun.jna.Native;
import com.sun.jna.StringArray;
import io.fencelog.cli.Exit;
import io.fencelog.cli.output.Output;
import io.fencelog.client.internal.Threads;
import java.io.BufferedInputStream;
import java.io.File;
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.lang.ref.Reference;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.logging.Level;
import java.util.logging.Logger;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A command that is started with {@code posix_spawn}, so that it gets what it would from a shell.
 *
 * <p>{@link ProcessBuilder#start} closes every file descriptor above 2, which breaks process
 * substitution and make's jobserver. It also garbles bytes that are not text, and before Java 20 it
 * leaves QUIT blocked. It is still used on systems other than Linux, and where JNA has no folder
 * from which it may load its native library.
 */
public final class NativeProcess extends Process {
  /** Covers the sockets that other threads open between the listing and the spawn. */
  private static final int SPARE_DESCRIPTORS = 64;

  private static final @Nullable Libc LIBC = load();

  private final Libc libc;
  private final ProcessHandle handle;
  private final CountDownLatch exited = new CountDownLatch(1);
  private final CompletableFuture<Process> onExit = new CompletableFuture<>();
  private volatile int exitValue;
  private OutputStream stdin = OutputStream.nullOutputStream();
  private InputStream stdout = InputStream.nullInputStream();
  private InputStream stderr = InputStream.nullInputStream();

  /** Loads the native library, which takes a while, by initializing this class. */
  public static void preload() {}

  /** Starts a command whose standard streams are each inherited or a pipe. */
  static Process start(ProcessBuilder builder) throws IOException {
    if (LIBC == null) {
      return builder.start();
    }
    var process = new NativeProcess(LIBC, builder);
    Threads.named("fencelog-reaper").newThread(process::reap).start();
    return process;
  }

  /** Leaves Ctrl-\ to the command. The JVM would print its threads on standard output. */
  public static void ignoreQuit() {
    if (LIBC != null) {
      LIBC.signal(Libc.SIGQUIT, Libc.SIG_IGN);
    }
  }

  private static @Nullable Libc load() {
    if (!System.getProperty("os.name").equals("Linux")) {
      return null;
    }
    // Otherwise JNA runs ldconfig, to find libraries that are not needed here.
    System.setProperty("jna.platform.library.path", "");
    // For a user id with no account, Java's home is "?", which JNA would make in the working
    // folder.
    if (!new File(System.getProperty("user.home")).isAbsolute()
        && System.getenv("XDG_CACHE_HOME") == null) {
      System.getProperties().putIfAbsent("jna.tmpdir", System.getProperty("java.io.tmpdir"));
    }
    // Standard error belongs to the command.
    Logger logger = Logger.getLogger("com.sun.jna");
    logger.setLevel(Level.OFF);
    try {
      return Native.load(Libc.class);
    } catch (LinkageError e) {
      if (CallerContext.descriptors().stream().anyMatch(descriptor -> descriptor > 2)) {
        Output.note(
            "the command gets no file descriptor above 2, since JNA cannot load; add"
                + " -Djna.tmpdir=FOLDER to FENCELOG_JAVA_OPTS, with a folder that allows writing"
                + " and executing");
      }
      return null;
    } finally {
      Reference.reachabilityFence(logger);
    }
  }

  private NativeProcess(Libc libc, ProcessBuilder builder) throws IOException {
    this.libc = libc;
    List<Integer> pipeEnds = new ArrayList<>();
    try (var actions = new Memory(Libc.STRUCT_SIZE)) {
      libc.posix_spawn_file_actions_init(actions);
      try {
        if (builder.redirectInput().equals(PIPE)) {
          stdin = new FileOutputStream(pipe(0, actions, pipeEnds));
        }
        // Java 17's FileInputStream would seek in readNBytes, which a pipe refuses.
        if (builder.redirectOutput().equals(PIPE)) {
          stdout = new BufferedInputStream(new FileInputStream(pipe(1, actions, pipeEnds)));
        }
        if (builder.redirectError().equals(PIPE)) {
          stderr = new BufferedInputStream(new FileInputStream(pipe(2, actions, pipeEnds)));
        }
        closeOwnDescriptors(actions);
        handle = ProcessHandle.of(spawn(builder, actions)).orElseThrow();
      } finally {
        pipeEnds.forEach(libc::close);
        libc.posix_spawn_file_actions_destroy(actions);
      }
    }
  }

  /** Makes a pipe for one of the command's streams, and returns a path that opens the other end. */
  private File pipe(int stream, Memory actions, List<Integer> pipeEnds) throws IOException {
    int[] ends = new int[2];
    try {
      libc.pipe(ends);
    } catch (LastErrorException e) {
      throw new IOException(libc.strerror(e.getErrorCode()), e);
    }
    pipeEnds.addAll(List.of(ends[0], ends[1]));
    libc.posix_spawn_file_actions_adddup2(actions, ends[stream == 0 ? 0 : 1], stream);
    return new File("/proc/self/fd/" + ends[0]);
  }

  /** The JVM does not mark its files and sockets to be closed on exec. */
  private void closeOwnDescriptors(Memory actions) throws IOException {
    String[] open = new File("/proc/self/fd").list();
    if (open == null) {
      throw new IOException("cannot list /proc/self/fd");
    }
    Set<Integer> inherited = CallerContext.descriptors();
    int highest = Stream.of(open).mapToInt(Integer::parseInt).max().orElse(0);
    for (int descriptor = 3; descriptor <= highest + SPARE_DESCRIPTORS; descriptor++) {
      if (!inherited.contains(descriptor)) {
        libc.posix_spawn_file_actions_addclose(actions, descriptor);
      }
    }
  }

  private int spawn(ProcessBuilder builder, Memory actions) throws IOException {
    List<String> words = CallerContext.arguments(builder.command());
    int[] pid = new int[1];
    try (var attributes = new Memory(Libc.STRUCT_SIZE);
        var signals = new Memory(Libc.STRUCT_SIZE);
        var argv = strings(words);
        var envp = strings(CallerContext.environment(builder.environment()))) {
      libc.posix_spawnattr_init(attributes);
      libc.sigemptyset(signals);
      libc.posix_spawnattr_setsigmask(attributes, signals);
      libc.sigaddset(signals, Libc.SIGQUIT);
      libc.posix_spawnattr_setsigdefault(attributes, signals);
      libc.posix_spawnattr_setflags(
          attributes, (short) (Libc.POSIX_SPAWN_SETSIGDEF | Libc.POSIX_SPAWN_SETSIGMASK));
      int error = libc.posix_spawnp(pid, argv.getPointer(0), actions, attributes, argv, envp);
      if (error == Libc.ENOEXEC) {
        // A script without a #! line is for the shell.
        words.addAll(0, List.of("/bin/sh", "-c", "exec \"$0\" \"$@\""));
        try (var shell = strings(words)) {
          error = libc.posix_spawnp(pid, shell.getPointer(0), actions, attributes, shell, envp);
        }
      }
      if (error != 0) {
        throw new IOException(libc.strerror(error));
      }
    }
    return pid[0];
  }

  private static StringArray strings(List<String> bytes) {
    return new StringArray(bytes.toArray(String[]::new), "ISO-8859-1");
  }

  private void reap() {
    exitValue = awaitExitValue();
    exited.countDown();
    onExit.complete(this);
  }

  private int awaitExitValue() {
    int[] status = new int[1];
    while (true) {
      try {
        libc.waitpid((int) handle.pid(), status, 0);
        int signal = status[0] & 0x7f;
        return signal == 0 ? status[0] >> 8 : 128 + signal;
      } catch (LastErrorException e) {
        if (e.getErrorCode() != Libc.EINTR) {
          Output.note("cannot wait for the command: " + e.getMessage());
          return Exit.FAILED;
        }
      }
    }
  }

  @Override
  public OutputStream getOutputStream() {
    return stdin;
  }

  @Override
  public InputStream getInputStream() {
    return stdout;
  }

  @Override
  public InputStream getErrorStream() {
    return stderr;
  }

  @Override
  public int waitFor() throws InterruptedException {
    exited.await();
    return exitValue;
  }

  @Override
  public int exitValue() {
    if (exited.getCount() > 0) {
      throw new IllegalThreadStateException("the command is still running");
    }
    return exitValue;
  }

  @Override
  public CompletableFuture<Process> onExit() {
    return onExit.copy();
  }

  @Override
  public void destroy() {
    handle.destroy();
  }

  @Override
  public ProcessHandle toHandle() {
    return handle;
  }
}
