<configuration>
  <appender name="stderr" class="ch.qos.logback.core.ConsoleAppender">
    <target>System.err</target>
    <encoder>
      <pattern>%-5level %logger{0}: %msg%n</pattern>
    </encoder>
  </appender>

  <root level="${BENCH_LOG:-ERROR}">
    <appender-ref ref="stderr"/>
  </root>
</configuration>
