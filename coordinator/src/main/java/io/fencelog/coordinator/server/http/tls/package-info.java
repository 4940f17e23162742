/** The server's certificate and key, which are reloaded when their files change. */
@NullMarked
package io.fencelog.coordinator.server.http.tls;

import org.jspecify.annotations.NullMarked;
