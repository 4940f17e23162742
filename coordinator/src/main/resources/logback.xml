<configuration>
  <!-- Standard output is for data. A message stays on one line, whatever text it quotes. -->
  <appender name="stderr" class="ch.qos.logback.core.ConsoleAppender">
    <target>System.err</target>
    <encoder>
      <pattern>%d{yyyy-MM-dd'T'HH:mm:ss.SSSXXX} %-5level %logger{0}: %replace(%msg){'\p{Cntrl}', ' '}%n</pattern>
    </encoder>
  </appender>

  <logger name="io.fencelog" level="${FENCELOG_LOG:-INFO}"/>

  <!-- Kafka warns of much that it mends by itself, such as each attempt to reconnect. -->
  <root level="${FENCELOG_LIBRARY_LOG:-ERROR}">
    <appender-ref ref="stderr"/>
  </root>
</configuration>
