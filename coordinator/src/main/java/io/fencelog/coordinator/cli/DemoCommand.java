package io.fencelog.coordinator.cli;

import io.fencelog.coordinator.demo.Demo;
import java.io.IOException;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;

@Command(
    description = {
      "Watch a frozen worker lose its lease and have its late write refused.",
      "It runs a broker of its own on free ports, and leaves nothing behind."
    })
final class DemoCommand implements Callable<Integer> {
  @Override
  public Integer call() throws IOException, InterruptedException {
    var shutdown = new Shutdown();
    try (shutdown) {
      shutdown.interruptOnSignal();
      Demo.run(System.out);
      return Exit.DONE;
    } catch (InterruptedException | IOException | RuntimeException e) {
      if (shutdown.requested()) {
        return Exit.FAILED;
      }
      throw e;
    }
  }
}
