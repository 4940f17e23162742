package io.fencelog.coordinator.server.http;

import io.fencelog.coordinator.metrics.MetricSource;
import io.fencelog.coordinator.server.http.api.ApiRoutes;
import io.fencelog.schemas.Namespace;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What the {@link ProcessRoutes} know of a namespace, whether or not it is running. */
public interface NamespaceStatus {
  Namespace namespace();

  /** Its API, while it runs. */
  @Nullable ApiRoutes api();

  /** Whether its first attempt to start is still under way. */
  boolean isStarting();

  boolean hasFailed();

  /**
   * Why it is not running.
   *
   * @param inFull whether to quote a failure, which may name the operator's hosts and files
   */
  String whyDown(boolean inFull);

  List<MetricSource> metrics();
}
