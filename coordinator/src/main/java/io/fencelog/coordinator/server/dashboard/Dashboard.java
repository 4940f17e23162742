package io.fencelog.coordinator.server.dashboard;

import static java.util.Objects.requireNonNullElse;
import static java.util.concurrent.TimeUnit.SECONDS;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonUnwrapped;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.fencelog.avro.Event;
import io.fencelog.avro.Write;
import io.fencelog.client.internal.Threads;
import io.fencelog.coordinator.server.access.Caller;
import io.fencelog.coordinator.server.access.Scope;
import io.fencelog.coordinator.server.access.Verb;
import io.fencelog.coordinator.server.dashboard.queues.QueueDetail;
import io.fencelog.coordinator.server.dashboard.queues.QueueListing;
import io.fencelog.coordinator.server.http.Authenticator;
import io.fencelog.coordinator.server.http.Input;
import io.fencelog.coordinator.server.http.Problem;
import io.fencelog.coordinator.server.http.Routes;
import io.fencelog.coordinator.server.http.StateAtPosition;
import io.fencelog.coordinator.server.outputs.OutputFollower;
import io.fencelog.coordinator.server.outputs.OutputTopic;
import io.fencelog.coordinator.streams.Coordinator;
import io.fencelog.schemas.Namespace;
import io.javalin.config.RoutesConfig;
import io.javalin.http.Context;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeoutException;
import java.util.function.Function;

/**
 * The dashboard's page, and the routes under {@code /ui} that it polls. Those routes are private to
 * the page, and may change with it.
 *
 * <p>The routes read this instance's copy of the state and the output topics, so they append
 * nothing to the log and work on a standby. One thread answers them all, so however many pages are
 * open, they take at most one core from the thread that decides.
 */
public final class Dashboard implements Routes, AutoCloseable {
  private static final int PATIENCE_SECONDS = 3;

  /** The page abandons a request after this long. */
  private static final int PAGE_TIMEOUT_SECONDS = 6;

  private static final Duration LINGER = Duration.ofMinutes(5);
  private static final ObjectMapper JSON =
      new ObjectMapper().setDefaultPropertyInclusion(JsonInclude.Include.NON_NULL);

  /**
   * Describes the caller, this instance, and the position of its copy of the state. {@code now} is
   * in Unix milliseconds.
   */
  record Header(
      String namespace,
      boolean active,
      String principal,
      boolean authenticated,
      boolean admin,
      List<String> prefixes,
      long position,
      long logTime,
      long now) {}

  /** A page of leases, and some resources without a lease whose names begin with the search. */
  record Overview(Header header, @JsonUnwrapped LeaseListing listing, List<String> unheld) {}

  /** An answer that comes from the state alone. */
  record Detail(Header header, @JsonUnwrapped Record detail) {}

  record Timeline(HistoryCache.Excerpt events, HistoryCache.Excerpt writes) {}

  private final Namespace namespace;
  private final Coordinator coordinator;
  private final OutputFollower<Event, LeaseIndex> index;
  private final OutputFollower<Event, HistoryCache> events;
  private final OutputFollower<Write, HistoryCache> writes;
  private final MetricSamples samples = new MetricSamples();
  private final ScheduledExecutorService thread =
      Executors.newSingleThreadScheduledExecutor(Threads.named("fencelog-dashboard"));

  public Dashboard(
      Namespace namespace,
      OutputTopic<Event> events,
      OutputTopic<Write> writes,
      Coordinator coordinator) {
    this.namespace = namespace;
    this.coordinator = coordinator;
    index =
        new OutputFollower<>(
            "lease-index", events, LINGER, new LeaseIndex.Projection(coordinator.view()));
    this.events =
        new OutputFollower<>(
            "event-history", events, LINGER, new HistoryCache.Projection<>(HistoryItem::of));
    this.writes =
        new OutputFollower<>(
            "write-history", writes, LINGER, new HistoryCache.Projection<>(HistoryItem::of));
    var unused =
        thread.scheduleWithFixedDelay(
            () -> samples.add(coordinator.metrics().totals()),
            0,
            MetricSamples.STEP_SECONDS,
            SECONDS);
  }

  @Override
  public void addTo(RoutesConfig routes) {
    new Assets().addTo(routes);
    routes.get("/ui/leases", this::leases);
    routes.get("/ui/incidents", this::incidents);
    routes.get("/ui/samples", this::samples);
    routes.get("/ui/resource", this::resource);
    routes.get("/ui/history", this::history);
    routes.get("/ui/queues", this::queues);
    routes.get("/ui/queue", this::queue);
  }

  private void leases(Context context) {
    Caller caller = Authenticator.require(context, Verb.READ);
    Input input = Input.query(context, "search", "holder", "page");
    String text = input.nameOrEmpty("search");
    Search search = Search.of(text, input.nameOrEmpty("holder"));
    int number = pageNumber(input, "page");
    // Refuse at once if this instance has no copy of the state, before asking Kafka anything.
    StateAtPosition.read(coordinator.view(), StateAtPosition::position);
    boolean first = number == 1 && search.isEmpty() && caller.scope().equals(Scope.ALL);
    LeaseIndex.Page early =
        first && index.ifLoaded() == null ? FirstPage.of(coordinator.view()).orElse(null) : null;
    if (early != null) {
      // Build the index a second later, so that its scan does not slow the page that is opening.
      var unused = thread.schedule(this::startIndex, 1, SECONDS);
      answer(context, CompletableFuture.completedFuture(early), page -> overview(caller, page, ""));
      return;
    }
    int skip = (number - 1) * LeaseListing.PAGE;
    answer(
        context,
        index.get(),
        leases ->
            overview(caller, leases.page(caller.scope(), search, skip, LeaseListing.PAGE), text));
  }

  private static int pageNumber(Input input, String field) {
    Long number = input.number(field, 1, Integer.MAX_VALUE / LeaseListing.PAGE);
    return requireNonNullElse(number, 1L).intValue();
  }

  private void startIndex() {
    var unused = index.get();
  }

  private Overview overview(Caller caller, LeaseIndex.Page page, String search) {
    return StateAtPosition.read(
        coordinator.view(),
        copy ->
            new Overview(
                header(caller, copy),
                LeaseListing.of(copy, page, caller),
                UnheldResources.startingWith(search, copy.state(), caller.scope())));
  }

  private void incidents(Context context) {
    Caller caller = Authenticator.require(context, Verb.READ);
    Input input = Input.query(context, "search", "holder", "limit");
    Search search = Search.of(input.nameOrEmpty("search"), input.nameOrEmpty("holder"));
    Long limit = input.number("limit", 1, Integer.MAX_VALUE);
    int most = limit == null ? HistoryCache.MAX_INCIDENTS : limit.intValue();
    answer(context, events.get(), history -> history.incidents(caller.scope(), search, most));
  }

  /** As with the metrics, any key with the read verb is accepted: the totals name no resource. */
  private void samples(Context context) {
    Authenticator.require(context, Verb.READ);
    answer(context, CompletableFuture.completedFuture(samples), MetricSamples::series);
  }

  private void resource(Context context) {
    Input input = Input.query(context, "name", "page", "waiterPage", "fromKey");
    String name = Input.required("name", input.name("name"));
    var query =
        new ResourceDetail.Query(
            name,
            pageNumber(input, "page"),
            pageNumber(input, "waiterPage"),
            input.nameOrEmpty("fromKey"));
    Caller caller = Authenticator.require(context, Verb.READ, name);
    answerFromState(context, caller, copy -> ResourceDetail.of(copy, query, caller));
  }

  private void queues(Context context) {
    Caller caller = Authenticator.require(context, Verb.READ);
    Input input = Input.query(context, "search", "after");
    String prefix = input.nameOrEmpty("search");
    String after = input.nameOrEmpty("after");
    answerFromState(
        context, caller, copy -> QueueListing.of(copy.state(), caller.scope(), prefix, after));
  }

  private void queue(Context context) {
    Input input = Input.query(context, "name", "after");
    String name = Input.required("name", input.name("name"));
    String after = input.nameOrEmpty("after");
    Caller caller = Authenticator.require(context, Verb.READ, name + '/');
    answerFromState(context, caller, copy -> QueueDetail.of(copy.state(), name, after, caller));
  }

  private void history(Context context) {
    String name = Input.required("name", Input.query(context, "name").name("name"));
    Authenticator.require(context, Verb.READ, name);
    answer(
        context,
        events.get().thenCombine(writes.get(), List::of),
        both -> new Timeline(both.get(0).watch(name), both.get(1).watch(name)));
  }

  private Header header(Caller caller, StateAtPosition copy) {
    return new Header(
        namespace.name(),
        coordinator.active(),
        caller.principal(),
        caller.authenticated(),
        caller.verbs().contains(Verb.ADMIN),
        caller.scope().prefixes(),
        copy.position(),
        copy.logTime(),
        Math.max(System.currentTimeMillis(), copy.appendTime()));
  }

  private void answerFromState(
      Context context, Caller caller, Function<StateAtPosition, Record> query) {
    answer(
        context,
        CompletableFuture.completedFuture(coordinator.view()),
        view ->
            StateAtPosition.read(
                view, copy -> new Detail(header(caller, copy), query.apply(copy))));
  }

  private <T> void answer(Context context, CompletableFuture<T> source, Function<T, Record> query) {
    context.future(
        () ->
            source
                .orTimeout(PATIENCE_SECONDS, SECONDS)
                .exceptionallyCompose(failure -> CompletableFuture.failedFuture(notYet(failure)))
                .thenApplyAsync(query, thread)
                // A query that times out in the thread's queue is skipped, so no backlog outlasts
                // this.
                .orTimeout(PAGE_TIMEOUT_SECONDS, SECONDS)
                .exceptionallyCompose(Dashboard::tooBusy)
                .thenAccept(body -> context.contentType("application/json").result(json(body))));
  }

  private static Problem notYet(Throwable failure) {
    if (failure instanceof TimeoutException) {
      return Problem.unavailable("this instance is still reading, or cannot reach Kafka");
    }
    return Problem.unavailable(
        String.valueOf(requireNonNullElse(failure.getCause(), failure).getMessage()));
  }

  private static <T> CompletableFuture<T> tooBusy(Throwable failure) {
    return CompletableFuture.failedFuture(
        failure instanceof TimeoutException
            ? Problem.unavailable("the dashboard is too busy to answer")
            : failure);
  }

  private static byte[] json(Record body) {
    try {
      return JSON.writeValueAsBytes(body);
    } catch (JsonProcessingException e) {
      throw new UncheckedIOException(e);
    }
  }

  @Override
  public void close() {
    thread.shutdownNow();
    index.close();
    events.close();
    writes.close();
  }
}
