package io.fencelog.coordinator.server.http.tls;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.fencelog.client.internal.Threads;
import io.fencelog.coordinator.log.OperatorException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import javax.net.ssl.SSLContext;
import org.eclipse.jetty.util.component.LifeCycle;
import org.eclipse.jetty.util.ssl.SslContextFactory;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The server's identity, which follows its PEM files. A new pair serves the connections that are
 * opened after it is loaded, and the others go on undisturbed.
 *
 * <p>Jetty's {@code KeyStoreScanner} watches a single key store, so it cannot serve here. The files
 * are read whole at each look, since a renewal may swap a symbolic link anywhere in their paths.
 */
public final class Tls {
  private static final Logger LOG = LoggerFactory.getLogger(Tls.class);

  private final Path certificates;
  private final Path key;
  private final Duration pause;
  private PemPair loaded;
  private SSLContext context;

  /** What the previous look found in the files. */
  private @Nullable PemPair seen;

  private @Nullable String warning;

  /** Throws an {@link OperatorException} that names the file at fault, if the pair cannot serve. */
  public static Tls read(Path certificates, Path key) {
    return new Tls(certificates, key, Duration.ofSeconds(2));
  }

  Tls(Path certificates, Path key, Duration pause) {
    this.certificates = certificates;
    this.key = key;
    this.pause = pause;
    loaded = PemPair.read(certificates, key);
    context = loaded.context();
  }

  /** A factory for one connector. It follows the files while that connector runs. */
  public synchronized SslContextFactory.Server contextFactory() {
    var factory = new SslContextFactory.Server();
    factory.setSslContext(context);
    ScheduledExecutorService thread =
        Executors.newSingleThreadScheduledExecutor(Threads.named("fencelog-tls"));
    factory.addEventListener(
        new LifeCycle.Listener() {
          @Override
          public void lifeCycleStarted(LifeCycle started) {
            long ms = pause.toMillis();
            var unused = thread.scheduleWithFixedDelay(() -> check(factory), ms, ms, MILLISECONDS);
          }

          @Override
          public void lifeCycleStopping(LifeCycle stopping) {
            thread.shutdown();
          }
        });
    return factory;
  }

  /** A change counts once two looks agree, since a renewal replaces one file after the other. */
  private synchronized void check(SslContextFactory factory) {
    try {
      PemPair before = seen;
      PemPair now = PemPair.read(certificates, key);
      seen = now;
      if (now.equals(loaded)) {
        warning = null;
      } else if (now.equals(before)) {
        SSLContext renewed = now.context();
        factory.reload(same -> same.setSslContext(renewed));
        context = renewed;
        loaded = now;
        warning = null;
        LOG.info("Loaded the new certificate in {}", certificates);
      }
    } catch (Exception e) {
      String why = e instanceof OperatorException ? String.valueOf(e.getMessage()) : e.toString();
      if (!why.equals(warning)) {
        warning = why;
        LOG.warn("The earlier certificate stays in use: {}", why);
      }
    }
  }
}
