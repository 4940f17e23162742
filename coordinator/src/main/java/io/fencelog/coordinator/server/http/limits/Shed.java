package io.fencelog.coordinator.server.http.limits;

/**
 * Why a request is rejected by load shedding.
 *
 * @param limit the name of the {@link Budget} that had no room
 * @param ownShare true if the caller's principal has used up its share, false if the server is full
 */
public record Shed(String limit, boolean ownShare) {}
