package io.fencelog.coordinator.cli;

import picocli.AutoComplete;
import picocli.CommandLine.Command;

@Command(
    description = "Print a script that completes verbs and options in bash and zsh.",
    footer = {"%nExample, for ~/.bashrc or ~/.zshrc:", "  source <(fencelog completion)"})
final class CompletionCommand implements Runnable {
  @Override
  public void run() {
    System.out.print(AutoComplete.bash("fencelog", Main.commandLine()));
    System.out.flush();
  }
}
