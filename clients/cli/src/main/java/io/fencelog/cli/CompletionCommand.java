package io.fencelog.cli;

import static java.util.Objects.requireNonNull;

import org.jspecify.annotations.Nullable;
import picocli.AutoComplete;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Spec;

@Command(
    description = "Print a script that completes verbs and options in bash and zsh.",
    footer = {"%nExample, for ~/.bashrc or ~/.zshrc:", "  source <(fencelog completion)"})
final class CompletionCommand implements Runnable {
  @Spec @Nullable CommandSpec spec;

  @Override
  public void run() {
    System.out.print(AutoComplete.bash("fencelog", requireNonNull(spec).root().commandLine()));
    System.out.flush();
  }
}
