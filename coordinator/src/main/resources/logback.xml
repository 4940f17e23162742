<configuration>
  <conversionRule conversionWord="namespace"
                  class="io.fencelog.coordinator.cli.server.NamespaceLogConverter"/>

  <!-- Standard output is for data. A message stays on one line, whatever text it quotes. -->
  <appender name="stderr" class="ch.qos.logback.core.ConsoleAppender">
    <target>System.err</target>
    <encoder>
      <pattern>%d{yyyy-MM-dd'T'HH:mm:ss.SSSXXX} %-5level %namespace%logger{0}: %replace(%msg){'\p{Cntrl}', ' '}%n</pattern>
    </encoder>
  </appender>

  <logger name="io.fencelog" level="${FENCELOG_LOG:-INFO}"/>

  <!-- Only a server says when it becomes active or stands by, or that its heap is too small for
       the quotas: ServerLog lifts these. -->
  <logger name="io.fencelog.coordinator.streams.CommandProcessor" level="ERROR"/>
  <logger name="io.fencelog.coordinator.streams.Role" level="WARN"/>

  <!-- These call an ordinary recovery from a crash an error, though nothing is to be done. -->
  <logger name="org.apache.kafka.streams.processor.internals.TaskManager"
          level="${FENCELOG_LIBRARY_LOG:-OFF}"/>
  <logger name="org.apache.kafka.coordinator.common.runtime.CoordinatorRuntime"
          level="${FENCELOG_LIBRARY_LOG:-OFF}"/>

  <!-- It announces a shutdown at each failure. The coordinator says what really follows. -->
  <logger name="org.apache.kafka.streams.KafkaStreams" level="${FENCELOG_LIBRARY_LOG:-OFF}"/>

  <!-- It logs an error for each record of an aborted transaction, and then throws it as well. -->
  <logger name="org.apache.kafka.streams.processor.internals.RecordCollectorImpl"
          level="${FENCELOG_LIBRARY_LOG:-OFF}"/>

  <!-- A provider logs a stack trace for a missing file, which is then reported with its line. -->
  <logger name="org.apache.kafka.common.config.provider" level="${FENCELOG_LIBRARY_LOG:-OFF}"/>

  <!-- The embedded broker's heartbeats are frequent, so a slow start makes one late, harmlessly. -->
  <logger name="org.apache.kafka.controller.ReplicationControlManager"
          level="${FENCELOG_LIBRARY_LOG:-OFF}"/>

  <!-- Kafka warns of much that it mends by itself, such as each attempt to reconnect. -->
  <root level="${FENCELOG_LIBRARY_LOG:-ERROR}">
    <appender-ref ref="stderr"/>
  </root>
</configuration>
