/**
 * The routes that openapi.json describes, apart from the streams. {@code ApiRoutes} puts them
 * together.
 */
@NullMarked
package io.fencelog.coordinator.server.http.api;

import org.jspecify.annotations.NullMarked;
