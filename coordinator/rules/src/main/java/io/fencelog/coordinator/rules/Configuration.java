package io.fencelog.coordinator.rules;

import static io.fencelog.schemas.RuleVersion.V1;
import static io.fencelog.schemas.RuleVersion.V2;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.fencelog.avro.Code;
import io.fencelog.avro.Command;
import io.fencelog.avro.CommandKind;
import io.fencelog.avro.Genesis;
import io.fencelog.avro.Limits;
import io.fencelog.avro.Outcome;
import io.fencelog.avro.OutcomeKind;
import io.fencelog.avro.Quotas;
import io.fencelog.avro.Request;
import io.fencelog.avro.Settings;
import io.fencelog.schemas.Codec;
import io.fencelog.schemas.RuleVersion;
import io.fencelog.schemas.SchemaHeaders;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * What a log says about itself: its genesis, its rule version, its limits and its quotas.
 *
 * <p>The version rises through one record, the switch: a CONFIGURE in the old request schema, whose
 * headers bind the new version's schemas. It must carry {@link SchemaHeaders#SWITCH_HEADER}, which
 * only the operator's tools add. A switch to a version that this release lacks has to stop it,
 * since a newer release decides the rest of the log by other rules. The mark keeps a producer's
 * slip from doing that: without it, any change of version is refused.
 */
public final class Configuration {

  /** Encodes the settings that a CONFIGURE command returns as its outcome's value. */
  public static final Codec<Settings> SETTINGS =
      new Codec<>(Settings.getClassSchema(), Settings::customEncode);

  private final State state;
  private final SchemaBindings schemas;

  /**
   * The last settings of each earlier version, for the ids under which its records were written.
   */
  private final Map<RuleVersion, Settings> earlier = new EnumMap<>(RuleVersion.class);

  private @Nullable Genesis genesis;
  private RuleVersion version = V1;
  private Quotas quotas;

  Configuration(State state) {
    this.state = state;
    genesis = state.genesis().get(State.ONLY);
    if (genesis != null) {
      version = known(genesis.getSettings());
    }
    quotas = requireNonNullElse(state.quotas().get(State.ONLY), Bounds.defaultQuotas());
    state.versions().forEach((number, settings) -> earlier.put(RuleVersion.of(settings), settings));
    schemas = new SchemaBindings(state.bindings(), version);
  }

  /** The log's identity with its current settings, or null before the genesis. */
  @Nullable Genesis genesis() {
    return genesis;
  }

  RuleVersion version() {
    return version;
  }

  Limits limits() {
    return settings(version).getLimits();
  }

  Quotas quotas() {
    return quotas;
  }

  /** The settings of the current version, or the last ones of an earlier version. */
  Settings settings(RuleVersion of) {
    return of == version ? requireNonNull(genesis).getSettings() : requireNonNull(earlier.get(of));
  }

  /** The texts of the four schemas of every version up to the current one, by id. */
  Map<Integer, String> shippedSchemas() {
    Map<Integer, String> texts = new TreeMap<>();
    version.withEarlier().forEach(each -> texts.putAll(schemas.texts(settings(each))));
    return texts;
  }

  /** Adopts the record if it is a valid genesis, which is always in version 1's request schema. */
  void adoptGenesis(LogRecord record) {
    try {
      Command command = only(schemas.decode(record, V1), CommandKind.GENESIS);
      if (command == null || command.getGenesis() == null) {
        return;
      }
      Settings settings = command.getGenesis().getSettings();
      RuleVersion first = isMarked(record, settings) ? known(settings) : V1;
      if (first.number() == settings.getRuleVersion()
          && Validation.problem(command, V1, Bounds.defaultLimits()) == null) {
        enter(record, command.getGenesis());
      }
    } catch (RequestRefusedException ignored) {
      // No refusal can be sent, because the reply and event schema ids come from the genesis.
    }
  }

  /**
   * Decodes and checks a record, and binds the schemas in its headers. A switch takes effect here,
   * with its bindings or not at all, so that a version never finds a binding that it would refuse.
   */
  Request admit(LogRecord record, @Nullable String requestId) throws RequestRefusedException {
    Request request = schemas.decode(record, version);
    Validation.requireValid(request, requestId, limits());
    Command command = only(request, CommandKind.CONFIGURE);
    Settings wanted = command == null ? null : command.getSettings();
    if (command == null
        || wanted == null
        || wanted.getRuleVersion() <= version.number()
        || !isMarked(record, wanted)) {
      schemas.save(schemas.offered(record, version));
      return request;
    }
    known(wanted); // Before any other check, since newer rules may accept what these would refuse.
    Outcome problem = Validation.problem(command, version, limits());
    if (problem != null) {
      throw new RequestRefusedException(problem.getCode(), problem.getMessage());
    }
    enter(record, with(wanted));
    return request;
  }

  /** Changes the settings. New limits apply to later commands; live leases keep their terms. */
  Outcome configure(Command command) {
    Settings wanted = requireNonNullElse(command.getSettings(), settings(version));
    if (wanted.getRuleVersion() != version.number()) {
      return Outcomes.refused(
          Code.INVALID,
          wanted.getRuleVersion() < version.number()
              ? "ruleVersion cannot go down from " + version.number()
              : "ruleVersion is raised only by `fencelog configure --rule-version`");
    }
    if (!schemas.areShipped(wanted, Map.of())) {
      return Outcomes.refused(Code.INVALID, "a schema id is not bound to the shipped schema");
    }
    save(with(wanted));
    if (command.getQuotas() != null) {
      quotas = command.getQuotas();
      state.quotas().put(State.ONLY, quotas);
    }
    Outcome outcome = Outcomes.of(OutcomeKind.APPLIED);
    outcome.setValue(ByteBuffer.wrap(SETTINGS.encode(wanted)));
    outcome.setQuotas(version.isAtLeast(V2) ? quotas : null);
    return outcome;
  }

  /**
   * Moves to the version of these settings. The record must also bind the schemas of each earlier
   * version that the log has never been at, because released clients write with those.
   */
  private void enter(LogRecord record, Genesis next) throws RequestRefusedException {
    RuleVersion target = RuleVersion.of(next.getSettings());
    Map<Integer, KnownSchema> offered = schemas.offered(record, target);
    List<Settings> left = new ArrayList<>();
    for (RuleVersion each : target.withEarlier().subList(0, target.number() - 1)) {
      left.add(
          genesis != null && version.isAtLeast(each)
              ? settings(each)
              : schemas.find(each, next.getSettings().getLimits(), offered));
    }
    if (!schemas.areShipped(next.getSettings(), offered)) {
      throw SchemaBindings.missing();
    }
    schemas.save(offered);
    for (Settings settings : left) {
      earlier.put(RuleVersion.of(settings), settings);
      state.versions().put(Integer.toString(settings.getRuleVersion()), settings);
    }
    save(next);
  }

  private Genesis with(Settings settings) {
    return new Genesis(requireNonNull(genesis).getTopicId(), genesis.getBase(), settings);
  }

  private void save(Genesis current) {
    genesis = current;
    version = RuleVersion.of(current.getSettings());
    state.genesis().put(State.ONLY, current);
  }

  private static @Nullable Command only(Request request, CommandKind kind) {
    List<Command> commands = request.getCommands();
    return commands.size() == 1 && commands.get(0).getKind() == kind ? commands.get(0) : null;
  }

  private static boolean isMarked(LogRecord record, Settings settings) {
    byte[] mark = record.headers().get(SchemaHeaders.SWITCH_HEADER);
    return mark != null
        && settings.getRuleVersion() > 1
        && Envelope.number(new String(mark, UTF_8)) == settings.getRuleVersion();
  }

  private static RuleVersion known(Settings settings) {
    return RuleVersion.of(settings.getRuleVersion())
        .orElseThrow(
            () ->
                new CannotDecideException(
                    "the log uses rule version %s and this Fencelog knows only up to %s: upgrade Fencelog"
                        .formatted(settings.getRuleVersion(), RuleVersion.NEWEST.number())));
  }
}
