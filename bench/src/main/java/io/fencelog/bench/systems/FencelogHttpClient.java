package io.fencelog.bench.systems;

import static io.fencelog.bench.load.Failure.require;

import io.fencelog.bench.load.Waits;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import io.vertx.core.VertxOptions;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.http.HttpClient;
import io.vertx.core.http.HttpClientOptions;
import io.vertx.core.http.HttpMethod;
import io.vertx.core.http.PoolOptions;
import io.vertx.core.json.JsonObject;
import java.net.URI;
import java.util.Base64;
import java.util.Collections;
import java.util.concurrent.CompletableFuture;

/** Fencelog through its HTTP API, with a kept-alive connection for each request in flight. */
final class FencelogHttpClient implements Client {
  private record Response(int status, JsonObject body) {
    JsonObject success() {
      require(status == 200, "a request was refused", body);
      return body;
    }
  }

  private final Vertx vertx = Vertx.vertx(new VertxOptions().setEventLoopPoolSize(1));
  private final HttpClient http;

  private FencelogHttpClient(URI url) {
    http =
        vertx.createHttpClient(
            new HttpClientOptions()
                .setDefaultHost(url.getHost())
                .setDefaultPort(url.getPort())
                // Sooner than the server, which might close a connection just as it is used again.
                .setKeepAliveTimeout(10),
            new PoolOptions().setHttp1MaxSize(Collections.max(Workload.WRITE.levels())));
  }

  static Subject subject(DevServer dev) {
    String versions = "HTTP through Vert.x " + Programs.version(Vertx.class);
    return new LeaseSubject(dev.server(), versions, 'b', () -> new FencelogHttpClient(dev.url()));
  }

  @Override
  public CompletableFuture<Long> hold(String resource) {
    return post("/v1/acquire", JsonObject.of("resource", resource, "ttlMs", LONG_TTL.toMillis()))
        .thenApply(response -> response.success().getLong("token"));
  }

  @Override
  public CompletableFuture<Boolean> write(String resource, long token, byte[] value) {
    String base64 = Base64.getEncoder().encodeToString(value);
    return post(
            "/v1/write", JsonObject.of("resource", resource, "token", token, "valueBase64", base64))
        .thenApply(
            response -> response.status() != 409 && response.success().containsKey("version"));
  }

  @Override
  public CompletableFuture<byte[]> read(String resource) {
    return send(HttpMethod.GET, "/v1/read?resource=" + resource, Buffer.buffer())
        .thenApply(
            response -> Base64.getDecoder().decode(response.success().getString("valueBase64")));
  }

  private CompletableFuture<Response> post(String path, JsonObject body) {
    return send(HttpMethod.POST, path, body.toBuffer());
  }

  private CompletableFuture<Response> send(HttpMethod method, String path, Buffer body) {
    Future<Response> answer =
        http.request(method, path)
            .compose(
                request ->
                    request
                        .send(body)
                        .compose(
                            head ->
                                head.body()
                                    .map(
                                        all ->
                                            new Response(head.statusCode(), all.toJsonObject()))));
    return answer.toCompletionStage().toCompletableFuture();
  }

  @Override
  public void close() {
    Waits.result(vertx.close().toCompletionStage().toCompletableFuture());
  }
}
