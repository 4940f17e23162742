package io.fencelog.coordinator.cli.admin;

import static java.util.stream.Collectors.joining;

import io.fencelog.client.internal.Refusals;
import io.fencelog.coordinator.cli.cluster.ClusterOptions;
import io.fencelog.coordinator.log.OperatorException;
import io.fencelog.coordinator.server.access.Key;
import io.fencelog.coordinator.server.access.KeyFile;
import io.fencelog.coordinator.server.access.Verb;
import io.fencelog.schemas.Namespace;
import java.io.PrintWriter;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

@Command(
    description = {
      "Make, list and remove API keys.",
      "A server that was started with --keys follows the file, without a restart."
    },
    synopsisSubcommandLabel = "COMMAND",
    subcommands = {KeyCommand.Create.class, KeyCommand.ListKeys.class, KeyCommand.Remove.class},
    footer = "%nExample:%n  fencelog key create planner --keys keys.json --prefix tasks/")
public final class KeyCommand {
  private KeyCommand() {}

  @SuppressWarnings("NullAway.Init") // Picocli sets the fields.
  static final class Target {
    @Option(names = "--keys", paramLabel = "FILE", required = true, description = "The key file.")
    Path file;
  }

  @Command(
      name = "create",
      description = "Make a key and print it. Only its hash is kept, so it is shown this once.",
      sortOptions = false,
      footer = "%nExample:%n  fencelog key create ops --keys keys.json --verbs read,admin")
  @SuppressWarnings("NullAway.Init")
  static final class Create implements Runnable {
    @Spec CommandSpec spec;
    @Mixin Target target;

    @Parameters(
        paramLabel = "PRINCIPAL",
        description = "Who the key speaks for. Keys with one principal share its leases.")
    String principal;

    @Option(
        names = "--verbs",
        paramLabel = "VERB",
        split = ",",
        defaultValue = "read,lease",
        description = "Any of read, lease, admin and purge. Default: read,lease.")
    List<String> verbs = new ArrayList<>();

    @Option(
        names = "--prefix",
        paramLabel = "TEXT",
        description = "Allow only resources that start with this. May be repeated. Default: all.")
    List<String> prefixes = new ArrayList<>();

    @Option(
        names = "--namespace",
        paramLabel = "NAME",
        split = ",",
        converter = ClusterOptions.NamespaceConverter.class,
        description =
            "Where the key is good. May be repeated. Default: a server's first namespace.")
    List<Namespace> namespaces = new ArrayList<>();

    @Override
    public void run() {
      Key.Issued issued = issue();
      KeyFile.edit(target.file, keys -> keys.add(issued.key()));
      spec.commandLine().getOut().println(issued.secret());
      spec.commandLine().getErr().println("Made " + describe(issued.key()));
    }

    private Key.Issued issue() {
      if (namespaces.isEmpty()
          && spec.commandLine().getParseResult().hasMatchedOption("--namespace")) {
        throw new ParameterException(
            spec.commandLine(),
            "--namespace is empty; leave it out for a server's first namespace");
      }
      for (String prefix : prefixes) {
        // An empty prefix, as from an unset shell variable, must not give access to every resource.
        if (prefix.isEmpty()) {
          throw new ParameterException(
              spec.commandLine(), "--prefix is empty; leave it out to allow every resource");
        }
        if (prefix.endsWith("*")) {
          throw new ParameterException(
              spec.commandLine(), "--prefix is plain text, not a pattern; leave out the '*'");
        }
      }
      try {
        return Key.issue(
            principal,
            verbs.stream().map(Verb::parse).toList(),
            prefixes.isEmpty() ? List.of("") : prefixes,
            namespaces.toArray(Namespace[]::new));
      } catch (IllegalArgumentException e) {
        throw new ParameterException(spec.commandLine(), String.valueOf(e.getMessage()), e);
      }
    }
  }

  @Command(
      name = "list",
      description = "Show each key's id, principal, verbs, prefixes and namespaces.")
  @SuppressWarnings("NullAway.Init")
  static final class ListKeys implements Runnable {
    @Spec CommandSpec spec;
    @Mixin Target target;

    @Option(names = "--json", description = "Print JSON.")
    boolean json;

    @Override
    public void run() {
      List<Key> keys = KeyFile.read(target.file);
      PrintWriter out = spec.commandLine().getOut();
      if (json) {
        out.println(KeyFile.describe(keys));
      } else {
        keys.forEach(key -> out.println(describe(key)));
      }
    }
  }

  @Command(
      name = "remove",
      description = "Remove a key. Its streams and waits end; its leases run out unless renewed.")
  @SuppressWarnings("NullAway.Init")
  static final class Remove implements Runnable {
    @Spec CommandSpec spec;
    @Mixin Target target;

    @Parameters(paramLabel = "ID", description = "As `fencelog key list` shows it.")
    String id;

    @Override
    public void run() {
      KeyFile.edit(
          target.file,
          keys -> {
            if (!keys.removeIf(key -> key.id().equals(id))) {
              // The message leaves out the argument, which may be a secret given by mistake.
              throw new OperatorException(
                  target.file + " has no key with that id: see `fencelog key list`");
            }
          });
      spec.commandLine().getErr().println("Removed " + id);
    }
  }

  private static String describe(Key key) {
    return "%s: %s may %s on %s%s"
        .formatted(
            key.id(),
            Refusals.quote(key.principal()),
            key.verbs().stream().map(Verb::toString).collect(joining(",")),
            key.prefixes().contains("")
                ? "every resource"
                : key.prefixes().stream().map(Refusals::quote).collect(joining(", ")),
            key.namespaces().isEmpty()
                ? ""
                : key.namespaces().stream()
                    .map(Namespace::name)
                    .collect(joining(", ", " in ", "")));
  }
}
