package io.fencelog.coordinator.cli.server;

import io.fencelog.cli.Exit;
import io.fencelog.coordinator.cli.Shutdown;
import io.fencelog.coordinator.dev.demo.Demo;
import io.fencelog.coordinator.dev.swarm.Swarm;
import java.io.IOException;
import java.io.PrintStream;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
    description = {
      "Watch a frozen worker lose its lease and have its late write refused.",
      "It runs a broker of its own on free ports, and leaves nothing behind."
    },
    sortOptions = false)
public final class DemoCommand implements Callable<Integer> {
  @Option(
      names = "--swarm",
      description =
          "Keep agents working, pausing and being replaced until stopped, to watch on the"
              + " dashboard.")
  boolean swarm;

  @Option(
      names = "--port",
      paramLabel = "PORT",
      converter = PortConverter.class,
      description = "The dashboard's port. By default, a free one.")
  int port;

  @Override
  public Integer call() throws IOException {
    PrintStream out = System.out;
    if (swarm) {
      try (var shutdown = new Shutdown();
          var agents = Swarm.start(out, port)) {
        shutdown.await(agents.stopped());
        return Exit.DONE;
      }
    }
    try (var shutdown = new Shutdown();
        var demo = Demo.start(out, port)) {
      return shutdown.await(demo.told()) ? Exit.DONE : Exit.FAILED;
    }
  }
}
