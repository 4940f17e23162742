/**
 * The client's transport over a coordinator's HTTP API. It loads no Kafka class.
 *
 * <p>It has two layers. {@code Servers}, {@code HttpApi} and {@code EventStream} carry plain JSON,
 * and handle retries and failover. They load no Avro class either, so a program that makes one call
 * starts quickly. {@code HttpTransport} carries commands and outcomes on top of them, with the
 * mapping in {@code CommandRoute} and {@code RecordJson}, which the server shares.
 */
@NullMarked
package io.fencelog.client.internal.http;

import org.jspecify.annotations.NullMarked;
