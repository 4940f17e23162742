package io.fencelog.coordinator.cli.server;

import io.fencelog.coordinator.cli.Shutdown;
import io.fencelog.coordinator.server.http.Listener;
import io.fencelog.coordinator.server.registry.RegistryRoutes;
import io.fencelog.coordinator.server.webhook.Endpoint;
import io.fencelog.coordinator.service.DevServer;
import io.fencelog.coordinator.service.Service;
import io.fencelog.coordinator.tools.backup.ServerBackup;
import java.nio.file.Path;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
    description = {
      "Run Fencelog with a Kafka broker of its own, on loopback.",
      "It prints a line with \"ready\" when it serves. Its data outlives a restart or a crash."
    },
    sortOptions = false,
    showDefaultValues = true)
public final class DevCommand implements Runnable {
  @Option(names = "--data", paramLabel = "DIR", description = "The folder for the log and state.")
  Path data = Path.of("fencelog-data");

  @Mixin HttpOptions http = new HttpOptions();

  @Option(
      names = "--kafka-port",
      paramLabel = "PORT",
      converter = PortConverter.class,
      description = "The broker's port, or 0 for a free one.")
  int kafkaPort = 9092;

  @Mixin MonitoringOptions monitoring = new MonitoringOptions();

  @Mixin BackupOptions backup = new BackupOptions();

  @Override
  public void run() {
    monitoring.startLog();
    Endpoint webhook = monitoring.webhook();
    ServerBackup.Options upkeep = backup.upkeep();
    Listener listener = http.listener();
    try (var shutdown = new Shutdown();
        var dev = DevServer.start(data, listener, kafkaPort, webhook, upkeep)) {
      Service service = dev.service();
      if (shutdown.await(service.ready())) {
        System.out.printf(
            "Fencelog is ready: url=%s kafka=%s registry=%s data=%s%n",
            service.url(),
            dev.bootstrapServers(),
            service.url() + RegistryRoutes.PATH,
            data.toAbsolutePath().normalize());
        System.out.printf("The dashboard is at %s/%n", service.url());
        shutdown.await(service.stopped());
      }
    }
  }
}
