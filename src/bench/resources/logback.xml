<configuration>
  <appender name="console" class="ch.qos.logback.core.ConsoleAppender">
    <target>System.err</target>
    <encoder>
      <pattern>%d{HH:mm:ss} %level %logger{0}: %msg%n</pattern>
    </encoder>
  </appender>
  <root level="error">
    <appender-ref ref="console"/>
  </root>
</configuration>
