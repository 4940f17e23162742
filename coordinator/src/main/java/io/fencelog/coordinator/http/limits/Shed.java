package io.fencelog.coordinator.http.limits;

/**
 * Why a request is turned away.
 *
 * @param limit the name of the {@link Budget} that had no room
 * @param ownShare whether the caller's principal has used up its share, or else the server is full
 */
public record Shed(String limit, boolean ownShare) {}
