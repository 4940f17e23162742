<configuration>
  <!-- For the brokers of `bench/run replicated`: errors, and the line that says one has started. -->
  <appender name="out" class="ch.qos.logback.core.ConsoleAppender">
    <encoder>
      <pattern>%level %logger{0}: %msg%n</pattern>
    </encoder>
  </appender>
  <logger name="kafka.server.KafkaRaftServer" level="INFO"/>
  <root level="ERROR">
    <appender-ref ref="out"/>
  </root>
</configuration>
