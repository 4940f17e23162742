package io.fencelog.bench.systems;

import static io.fencelog.bench.load.Failure.require;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.fencelog.bench.load.Waits;
import io.fencelog.bench.process.Site;
import io.lettuce.core.RedisClient;
import io.lettuce.core.RedisURI;
import io.lettuce.core.ScriptOutputType;
import io.lettuce.core.api.async.RedisAsyncCommands;
import io.lettuce.core.codec.ByteArrayCodec;
import io.lettuce.core.resource.ClientResources;
import io.lettuce.core.resource.NettyCustomizer;
import io.netty.channel.Channel;
import io.netty.handler.flush.FlushConsolidationHandler;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/**
 * Redis through Lua scripts, pipelined on one Lettuce connection. A lock is a key that expires and
 * holds its token, which comes from a counter.
 */
final class RedisScripts implements Client {
  private static final String ACQUIRE =
      """
      if redis.call('EXISTS', KEYS[1]) == 1 then return 0 end
      local token = redis.call('INCR', KEYS[2])
      redis.call('SET', KEYS[1], token, 'PX', ARGV[1])
      return token""";
  private static final String GUARD = "if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end ";
  private static final String WRITE = GUARD + "redis.call('SET', KEYS[2], ARGV[2]) return 1";
  private static final String RENEW = GUARD + "return redis.call('PEXPIRE', KEYS[1], ARGV[2])";
  private static final String RELEASE = GUARD + "return redis.call('DEL', KEYS[1])";

  private final ClientResources resources =
      ClientResources.builder().nettyCustomizer(new SharedFlushes()).build();
  private final RedisClient client;
  private final RedisAsyncCommands<byte[], byte[]> redis;
  private final Map<String, String> digests = new HashMap<>();

  /** Without it, each command is a system call of its own. */
  private static final class SharedFlushes implements NettyCustomizer {
    @Override
    public void afterChannelInitialized(Channel channel) {
      channel.pipeline().addFirst(new FlushConsolidationHandler(256, true));
    }
  }

  private RedisScripts(int port) {
    client = RedisClient.create(resources, RedisURI.create(Site.LOOPBACK, port));
    redis = client.connect(ByteArrayCodec.INSTANCE).async();
    for (String script : List.of(ACQUIRE, WRITE, RENEW, RELEASE)) {
      digests.put(script, Waits.result(redis.scriptLoad(script).toCompletableFuture()));
    }
  }

  static Subject subject(Peer redis) {
    String versions = redis.version() + " with Lettuce " + Programs.version(RedisClient.class);
    return new LeaseSubject(redis.server(), versions, 'a', () -> new RedisScripts(redis.port()));
  }

  private static byte[] bytes(Object text) {
    return text.toString().getBytes(UTF_8);
  }

  private static byte[][] lock(String resource) {
    return new byte[][] {bytes("l/" + resource)};
  }

  private static byte[][] lockAnd(String prefix, String resource) {
    return new byte[][] {bytes("l/" + resource), bytes(prefix + resource)};
  }

  private CompletableFuture<Long> run(String script, byte[][] keys, byte[]... arguments) {
    return redis
        .<Long>evalsha(digests.get(script), ScriptOutputType.INTEGER, keys, arguments)
        .toCompletableFuture();
  }

  private static long accepted(long answer, String resource) {
    require(answer > 0, "a script refused", resource);
    return answer;
  }

  private CompletableFuture<Long> acquire(String resource, Duration ttl) {
    return run(ACQUIRE, lockAnd("t/", resource), bytes(ttl.toMillis()))
        .thenApply(token -> accepted(token, resource));
  }

  @Override
  public CompletableFuture<Long> hold(String resource) {
    return acquire(resource, LONG_TTL);
  }

  @Override
  public CompletableFuture<Boolean> write(String resource, long token, byte[] value) {
    return run(WRITE, lockAnd("e/", resource), bytes(token), value).thenApply(done -> done == 1);
  }

  @Override
  public CompletableFuture<byte[]> read(String resource) {
    return redis.get(bytes("e/" + resource)).toCompletableFuture();
  }

  @Override
  public CompletableFuture<?> renew(String resource, long token) {
    return run(RENEW, lock(resource), bytes(token), bytes(LONG_TTL.toMillis()))
        .thenApply(done -> accepted(done, resource));
  }

  @Override
  public CompletableFuture<Long> cycle(String resource) {
    return acquire(resource, TTL).thenCompose(token -> release(resource, token));
  }

  private CompletableFuture<Long> release(String resource, long token) {
    return run(RELEASE, lock(resource), bytes(token))
        .thenApply(
            done -> {
              accepted(done, resource);
              return token;
            });
  }

  @Override
  public void close() {
    client.shutdown();
    resources.shutdown(0, 1, TimeUnit.SECONDS).syncUninterruptibly();
  }
}
