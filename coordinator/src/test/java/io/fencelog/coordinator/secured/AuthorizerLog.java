package io.fencelog.coordinator.secured;

import ch.qos.logback.classic.Level;
import ch.qos.logback.classic.Logger;
import ch.qos.logback.classic.spi.ILoggingEvent;
import ch.qos.logback.core.AppenderBase;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.regex.Pattern;
import org.apache.kafka.common.acl.AclBinding;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.resource.PatternType;
import org.apache.kafka.common.resource.ResourcePattern;
import org.apache.kafka.common.resource.ResourceType;
import org.slf4j.LoggerFactory;

/**
 * What the authorizer of a broker in this JVM allows and denies. It shows the denials that a client
 * would pass over in silence, such as that of a tick.
 */
final class AuthorizerLog extends AppenderBase<ILoggingEvent> implements AutoCloseable {
  private static final Pattern LINE =
      Pattern.compile(
          "Principal = (\\S+) is (Allowed|Denied) operation = (\\w+) .* on resource = (\\w+):\\w+:(\\S+) ");

  record Access(String principal, AclOperation operation, ResourceType type, String name) {
    boolean isGrantedBy(AclBinding acl) {
      ResourcePattern pattern = acl.pattern();
      return principal.equals(acl.entry().principal())
          && operation == acl.entry().operation()
          && type == pattern.resourceType()
          && (pattern.patternType() == PatternType.PREFIXED
              ? name.startsWith(pattern.name())
              : name.equals(pattern.name()));
    }
  }

  private final Logger logger = (Logger) LoggerFactory.getLogger("kafka.authorizer.logger");
  private final Set<Access> allowed = ConcurrentHashMap.newKeySet();
  private final Set<Access> denied = ConcurrentHashMap.newKeySet();

  AuthorizerLog() {
    setContext(logger.getLoggerContext());
    start();
    logger.setAdditive(false);
    logger.addAppender(this);
    logger.setLevel(Level.TRACE);
  }

  @Override
  protected void append(ILoggingEvent event) {
    var line = LINE.matcher(event.getFormattedMessage());
    if (!line.find()) {
      return;
    }
    var access =
        new Access(
            line.group(1),
            AclOperation.fromString(line.group(3)),
            ResourceType.fromString(DocumentedAcls.constant(line.group(4))),
            line.group(5));
    if (line.group(2).equals("Allowed")) {
      allowed.add(access);
    } else if (event.getLevel().isGreaterOrEqual(Level.INFO)) {
      // Below this are the broker's own tries for a wider permission before a narrower one.
      denied.add(access);
    }
  }

  List<Access> denied() {
    return List.copyOf(denied);
  }

  boolean used(AclBinding acl) {
    return allowed.stream().anyMatch(access -> access.isGrantedBy(acl));
  }

  @Override
  public void close() {
    logger.setLevel(null);
    logger.detachAppender(this);
    logger.setAdditive(true);
  }
}
