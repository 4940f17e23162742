package io.fencelog.cli.process;

import com.sun.jna.LastErrorException;
import com.sun.jna.Library;
import com.sun.jna.Pointer;

/** The functions of Linux's C library that {@link NativeProcess} needs, and their constants. */
interface Libc extends Library {
  int EINTR = 4;
  int ENOEXEC = 8;
  int SIGQUIT = 3;
  Pointer SIG_IGN = Pointer.createConstant(1);
  short POSIX_SPAWN_SETSIGDEF = 4;
  short POSIX_SPAWN_SETSIGMASK = 8;

  /** More bytes than any of the opaque structures takes. */
  int STRUCT_SIZE = 1024;

  int posix_spawnp(
      int[] pid, Pointer file, Pointer actions, Pointer attributes, Pointer argv, Pointer envp);

  void posix_spawn_file_actions_init(Pointer actions);

  void posix_spawn_file_actions_adddup2(Pointer actions, int from, int to);

  void posix_spawn_file_actions_addclose(Pointer actions, int descriptor);

  void posix_spawn_file_actions_destroy(Pointer actions);

  void posix_spawnattr_init(Pointer attributes);

  void posix_spawnattr_setflags(Pointer attributes, short flags);

  void posix_spawnattr_setsigmask(Pointer attributes, Pointer signals);

  void posix_spawnattr_setsigdefault(Pointer attributes, Pointer signals);

  void sigemptyset(Pointer signals);

  void sigaddset(Pointer signals, int signal);

  void signal(int signal, Pointer handler);

  void pipe(int[] descriptors) throws LastErrorException;

  void close(int descriptor);

  void waitpid(int pid, int[] status, int options) throws LastErrorException;

  String strerror(int error);
}
