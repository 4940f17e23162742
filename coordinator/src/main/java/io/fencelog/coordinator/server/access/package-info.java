/** Who may do what over HTTP: API keys, the file that holds them, and what each allows. */
@NullMarked
package io.fencelog.coordinator.server.access;

import org.jspecify.annotations.NullMarked;
