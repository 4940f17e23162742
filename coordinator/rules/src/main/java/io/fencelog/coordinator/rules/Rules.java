package io.fencelog.coordinator.rules;

import static io.fencelog.schemas.RuleVersion.V2;

import io.fencelog.avro.Code;
import io.fencelog.avro.Command;
import io.fencelog.avro.Genesis;
import io.fencelog.avro.Outcome;
import io.fencelog.avro.OutcomeKind;
import io.fencelog.avro.Quotas;
import io.fencelog.avro.Reply;
import io.fencelog.avro.Request;
import io.fencelog.schemas.Protocol;
import io.fencelog.schemas.RuleVersion;
import io.fencelog.schemas.WireSchema;
import io.fencelog.state.Progress;
import java.util.Optional;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/**
 * The deterministic state machine that makes every decision. {@link #apply} takes the log's next
 * record, and its result depends only on that record and those before it. That is why a reply may
 * be sent before the state is committed: whoever applies the record again decides the same.
 *
 * <p>A step advances the log's clock, decodes the request ({@link Envelope}, {@link
 * Configuration}), answers a retry with its stored reply ({@link RequestDeduplicator}), runs each
 * command ({@link LeaseCommands}, {@link EntryCommands}, {@link ChoiceCommands}, {@link
 * SetCommands}, {@link QueueCommands} and so on), and then settles some of the resources and queues
 * that have an expiry or other change due ({@link Resources}, {@link Tasks}). Last, it lets in the
 * waiters whose turn has come. {@link ConflictIndex} knows who conflicts, {@link Waiters} who
 * waits, and {@link ReadyWaiters} who is next. Tokens are issued in {@link LiveLeases} and checked
 * in {@link Resource}.
 *
 * <p>The log says which {@link RuleVersion} decides it. Where versions differ, the code asks {@link
 * Step#since}.
 *
 * <p>One thread owns an instance and its store. What is held in memory is only a copy of part of
 * the store, rebuilt by the constructor.
 */
public final class Rules {
  /** The most that one record moves the clock, and so the most that an outage costs a lease. */
  public static final long MAX_CLOCK_STEP_MS = 3_000;

  /**
   * How many resources a record settles, and how many queues, plus one for each of its commands. It
   * decides which token a waiter gets, so changing it needs a new rule version.
   */
  private static final int SWEEP = 64;

  private final StepObserver observer;
  private final State state;
  private final Configuration configuration;
  private final RequestDeduplicator requests;
  private final SpentTickets tickets;
  private final RestoreCommands restore;
  private final WorkingState working;
  private final Resources resources;
  private final LeaseCommands leases;
  private final EntryCommands entries;
  private final ChoiceCommands choices;
  private final SetCommands sets;
  private final CommitCommand commits;
  private final QueueCommands queues;
  private final PurgeCommand purges;
  private final ListCommands lists;

  private @Nullable Progress progress;

  /**
   * Resumes from the state in the store.
   *
   * @throws CannotDecideException if a newer rule version made that state
   */
  public Rules(Store store) {
    this(store, StepObserver.NONE);
  }

  public Rules(Store store, StepObserver observer) {
    this.observer = observer;
    state = State.in(store);
    configuration = new Configuration(state);
    progress = state.progress().get(State.ONLY);

    long now = progress == null ? 0 : progress.getLogTime();
    requests = new RequestDeduplicator(state, now);
    tickets = new SpentTickets(state, now);
    restore = new RestoreCommands(state);
    entries = new EntryCommands(state);
    working = new WorkingState(state, restore, tickets, entries, observer);
    resources = new Resources(working, configuration.version().isAtLeast(V2));
    leases = new LeaseCommands(working);
    choices = new ChoiceCommands(resources, working, leases);
    sets = new SetCommands(resources, tickets, leases);
    commits = new CommitCommand(resources, sets, entries);
    var tasks = new TaskReader(state);
    queues = new QueueCommands(resources, tasks, tickets, leases, restore);
    purges = new PurgeCommand(state, resources, entries);
    lists = new ListCommands(working, tasks);
  }

  /** The log's identity and current settings, once it has them. */
  public Optional<Genesis> genesis() {
    return Optional.ofNullable(configuration.genesis());
  }

  /**
   * A reply or notice as a record value, in the oldest schema that can express it. A client that
   * uses nothing new therefore reads on through a change of version, without a pause to learn ids.
   */
  public byte[] frame(Reply reply) {
    RuleVersion version = WireSchema.REPLY.oldestFor(reply).since();
    return WireSchema.REPLY.frame(configuration.settings(version), reply);
  }

  /** The quotas in force, or null at a rule version that has none. */
  public @Nullable Quotas quotas() {
    return configuration.version().isAtLeast(V2) ? configuration.quotas() : null;
  }

  /** The last record applied. */
  public Optional<Progress> progress() {
    return Optional.ofNullable(progress);
  }

  /** The counts as of the last record applied. The returned object changes with each record. */
  public LeaseCounts leaseCounts() {
    return working.counts;
  }

  /** The log time until something falls due, or nothing if time can change nothing. */
  public OptionalLong nextDueInMs() {
    long now = progress == null ? 0 : progress.getLogTime();
    long due = resources.nextDue();
    if (restore.quarantinedUntil() > now) {
      due = Math.min(due, restore.quarantinedUntil());
    }
    return due == Schedule.NEVER ? OptionalLong.empty() : OptionalLong.of(Math.max(0, due - now));
  }

  /**
   * Applies a record, unless it has been applied already. Bad input yields a refusal or an event,
   * never an exception.
   *
   * @throws CannotDecideException if the record selects a rule version that this code does not
   *     have, or if the tokens have run out
   */
  public Decision apply(LogRecord record) {
    if (progress != null && record.offset() <= progress.getOffset()) {
      return Decision.NOTHING;
    }
    long now = 0;
    Decision decision = Decision.NOTHING;
    Genesis genesis = configuration.genesis();
    if (genesis == null || progress == null) {
      // Every record before the genesis is ignored.
      configuration.adoptGenesis(record);
      genesis().ifPresent(restore::begin);
    } else {
      now = progress.getLogTime() + clockStep(progress.getAppendTime(), record.appendTime());
      decision = decide(record, genesis, now);
    }
    progress = new Progress(record.offset(), record.appendTime(), record.checksum(), now);
    state.progress().put(State.ONLY, progress);
    return decision;
  }

  /** How far a record moves the log's clock, given its timestamp and its predecessor's. */
  public static long clockStep(long previousAppendTime, long appendTime) {
    return Math.max(0, Math.min(appendTime - previousAppendTime, MAX_CLOCK_STEP_MS));
  }

  private Decision decide(LogRecord record, Genesis genesis, long now) {
    long position = genesis.getBase() + record.offset();
    if (position > Protocol.MAX_TOKEN) {
      throw new CannotDecideException("this namespace has used up its tokens: start a new one");
    }
    var step =
        new Step(
            position, record.appendTime(), now, Envelope.address(record), configuration, observer);
    int commands = 0;
    try {
      step.requestId = Envelope.requestId(record);
      Envelope.requireValidAddress(record);
      if (record.headers().containsKey(Protocol.HELLO_HEADER) && record.value() == null) {
        step.answerHello(configuration.shippedSchemas());
      } else {
        Request request = configuration.admit(record, step.requestId);
        step.begin(request);
        commands = request.getCommands().size();
        requests.answer(request, step, command -> run(command, step, genesis));
      }
    } catch (RequestRefusedException e) {
      step.refuseUnread(e);
    }
    resources.sweep(step, SWEEP + commands);
    queues.sweep(step, SWEEP + commands);
    requests.forgetSome(now);
    tickets.forgetSome(now);
    return step.decision();
  }

  private Outcome run(Command command, Step step, Genesis genesis) {
    Outcome problem = Validation.problem(command, configuration.version(), configuration.limits());
    if (problem != null) {
      return problem;
    }
    return switch (command.getKind()) {
      case TICK -> Outcomes.of(OutcomeKind.APPLIED);
      case GENESIS -> Outcomes.refused(Code.INVALID, "the log already has its genesis");
      case CONFIGURE -> configuration.configure(command);
      case RESTORE_TOKEN, RESTORE_ENTRY, RESTORE_TASK, OPEN ->
          restore.run(command, step, genesis, resources.tasks, working.ended);
      default ->
          restore.isOpen()
              ? run(command, step)
              : Outcomes.refused(Code.INVALID, "the restore of this namespace has not finished");
    };
  }

  private Outcome run(Command command, Step step) {
    if (command.getQueue() != null) {
      return runOnQueue(command, step);
    }
    return switch (command.getKind()) {
      case COMMIT -> commits.commit(command, step);
      case RETRY -> queues.retry(command, step);
      case PURGE -> purges.purge(command, step);
      case LIST_ENTRIES -> lists.entries(command, step);
      case LIST_LEASES -> lists.leases(command, step);
      default ->
          Validation.hasOneResource(command)
              ? resources.with(resourceToOpen(command, step), step, one -> run(command, one, step))
              : runOnSeveral(command, step);
    };
  }

  /** A token may be used beneath its subtree's root to write, or to ask whether it could. */
  private String resourceToOpen(Command command, Step step) {
    return switch (command.getKind()) {
      case WRITE, DELETE, INSPECT ->
          command.getToken() == null
              ? command.getResource()
              : resources.rootFor(command.getResource(), command.getToken(), step);
      default -> command.getResource();
    };
  }

  private Outcome runOnQueue(Command command, Step step) {
    return switch (command.getKind()) {
      case SUBMIT -> queues.submit(command, step);
      case ACQUIRE_TASK -> queues.acquire(command, step);
      case RENEW -> queues.renew(command, step);
      case RELEASE -> queues.withdraw(command, step);
      case LIST_TASKS -> lists.tasks(command, step);
      default -> throw new AssertionError(command.getKind());
    };
  }

  private Outcome runOnSeveral(Command command, Step step) {
    return switch (command.getKind()) {
      case ACQUIRE_ANY -> choices.acquireAny(command, step);
      case ACQUIRE_HANDED ->
          queues.withTask(
              choices.acquireHanded(command, step, name -> queues.hasRoomFor(name, step)), step);
      case ACQUIRE_ALL -> sets.acquire(command, step);
      case RENEW -> sets.renew(command, step);
      case RELEASE ->
          sets.release(
              command,
              Validation.withdrawsAChoice(command)
                  ? choices.chosenBy(command.getTicket(), step)
                  : command.getResources(),
              step);
      default -> throw new AssertionError(command.getKind());
    };
  }

  private Outcome run(Command command, Resource resource, Step step) {
    return switch (command.getKind()) {
      case ACQUIRE -> leases.acquire(command, resource, step);
      case RENEW -> leases.renew(command, resource, step);
      case RELEASE -> leases.release(command, resource, step);
      case INSPECT -> leases.inspect(command, resource, step);
      case REVOKE -> leases.revoke(command, resource);
      case TRANSFER -> leases.transfer(command, resource, step);
      case WRITE, DELETE -> entries.change(command, resource, step);
      case READ -> entries.read(command, step);
      default -> throw new AssertionError(command.getKind());
    };
  }
}
