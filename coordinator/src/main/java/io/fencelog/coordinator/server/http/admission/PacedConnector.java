package io.fencelog.coordinator.server.http.admission;

import static java.util.concurrent.TimeUnit.SECONDS;

import java.io.IOException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import org.eclipse.jetty.io.ManagedSelector;
import org.eclipse.jetty.server.AbstractConnectionFactory;
import org.eclipse.jetty.server.ConnectionFactory;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.server.ServerConnector;
import org.eclipse.jetty.util.ssl.SslContextFactory;
import org.jspecify.annotations.Nullable;

/**
 * Accepts connections no faster than their first requests are read. Jetty serves ready connections
 * in turn, so a renewal would otherwise wait behind thousands of newcomers. They wait in the
 * kernel's queue instead.
 */
public final class PacedConnector extends ServerConnector {
  private static final int AT_ONCE = 32;

  /** Only the one acceptor thread uses it. */
  private int accepted;

  public PacedConnector(
      Server server, SslContextFactory.@Nullable Server tls, ConnectionFactory http) {
    super(server, 1, -1, AbstractConnectionFactory.getFactories(tls, http));
  }

  @Override
  public void accept(int acceptor) throws IOException {
    if (++accepted % AT_ONCE == 0) {
      // A new connection passes through the thread pool and a selector, so both must catch up.
      awaitTurn(getExecutor());
      for (ManagedSelector selector : getSelectorManager().getBeans(ManagedSelector.class)) {
        awaitTurn(task -> selector.submit(unused -> task.run()));
      }
    }
    super.accept(acceptor);
  }

  private static void awaitTurn(Executor queue) {
    CompletableFuture.runAsync(() -> {}, queue).completeOnTimeout(null, 1, SECONDS).join();
  }
}
