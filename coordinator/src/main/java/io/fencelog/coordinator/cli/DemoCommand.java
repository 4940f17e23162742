package io.fencelog.coordinator.cli;

import io.fencelog.coordinator.demo.Demo;
import java.io.IOException;
import java.io.PrintStream;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;

@Command(
    description = {
      "Watch a frozen worker lose its lease and have its late write refused.",
      "It runs a broker of its own on free ports, and leaves nothing behind."
    })
final class DemoCommand implements Callable<Integer> {
  @Override
  public Integer call() throws IOException {
    PrintStream out = System.out;
    try (var shutdown = new Shutdown();
        var demo = Demo.start(out)) {
      return shutdown.await(demo.told()) ? Exit.DONE : Exit.FAILED;
    }
  }
}
