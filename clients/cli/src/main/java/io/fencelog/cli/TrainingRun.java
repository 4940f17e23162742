package io.fencelog.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.net.httpserver.HttpServer;
import io.fencelog.cli.process.NativeProcess;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;

/**
 * Loads the classes that the client verbs use, so that the launcher can keep them in a class-data
 * archive. Java archives only what a run has loaded, and most of that is loaded by making a call.
 * So this runs some verbs against a stub of its own on loopback, and never calls a real server.
 */
final class TrainingRun {
  private static final List<String> VERBS =
      List.of(
          "acquire a --ttl 1s", "write a --token 1 v", "read a", "status a", "release a --token 1");

  /** An answer that satisfies each of those verbs. */
  private static final String ANSWER =
      """
      {"token":1,"remainingMs":60000,"version":1,"value":"v","state":"HELD","waiters":0}""";

  private TrainingRun() {}

  public static void main(String[] arguments) throws IOException {
    HttpServer stub =
        HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
    stub.createContext(
        "/",
        exchange -> {
          try (exchange) {
            exchange.sendResponseHeaders(200, ANSWER.length());
            exchange.getResponseBody().write(ANSWER.getBytes(UTF_8));
          }
        });
    stub.start();
    NativeProcess.preload();
    int exit = RootCommand.commandLine(null).execute("--help");
    for (String verb : VERBS) {
      String[] words = (verb + " --url localhost:" + stub.getAddress().getPort()).split(" ", -1);
      exit |= RootCommand.execute(RootCommand.commandLine(null, words), words);
    }
    System.exit(exit);
  }
}
