/**
 * Copies a namespace to a folder, and trims from Kafka what was copied. {@link
 * io.fencelog.coordinator.tools.backup.Backup} writes a folder, {@link
 * io.fencelog.coordinator.tools.backup.BackupFolder} reads one, and {@link
 * io.fencelog.coordinator.tools.backup.ServerBackup} keeps one current from inside a server.
 */
@NullMarked
package io.fencelog.coordinator.tools.backup;

import org.jspecify.annotations.NullMarked;
