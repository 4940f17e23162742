package io.fencelog.cli;

import io.fencelog.cli.output.Output;
import picocli.CommandLine;

/** The entry point of the client archive, which has only the verbs that call a server. */
public final class Main {
  private Main() {}

  public static void main(String[] arguments) {
    Output.reportWriteErrors();
    if (arguments.length > 0 && RootCommand.isServerVerb(arguments[0])) {
      Output.note(
          "this is the client archive, which has no `"
              + arguments[0]
              + "`; for the server and the operator's verbs, install fencelog-"
              + Main.class.getPackage().getImplementationVersion()
              + ".tar.gz");
      System.exit(Exit.USAGE);
    }
    CommandLine root = RootCommand.commandLine(null, arguments);
    root.getCommandSpec()
        .usageMessage()
        .footer(
            "%nThis is the client archive. Set FENCELOG_URL to your server's address, and FENCELOG_KEY if it needs a key.");
    System.exit(RootCommand.execute(root, arguments));
  }
}
