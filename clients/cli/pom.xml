<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>io.fencelog</groupId>
    <artifactId>fencelog-parent</artifactId>
    <version>0.2.0</version>
    <relativePath>../../pom.xml</relativePath>
  </parent>

  <artifactId>fencelog-cli</artifactId>
  <name>Fencelog command line</name>
  <description>The client verbs, run and the MCP server, which call a server over HTTP.</description>

  <dependencies>
    <dependency>
      <groupId>io.fencelog</groupId>
      <artifactId>fencelog-client</artifactId>
      <version>${project.version}</version>
      <!-- Only the Kafka transport and Avro's files need these, and they would triple the archive. -->
      <exclusions>
        <exclusion>
          <groupId>org.apache.kafka</groupId>
          <artifactId>kafka-clients</artifactId>
        </exclusion>
        <exclusion>
          <groupId>org.apache.commons</groupId>
          <artifactId>commons-compress</artifactId>
        </exclusion>
      </exclusions>
    </dependency>
    <dependency>
      <groupId>info.picocli</groupId>
      <artifactId>picocli</artifactId>
      <version>4.7.7</version>
    </dependency>
    <!-- Java's own way to start a command closes the file descriptors that it should inherit. -->
    <dependency>
      <groupId>net.java.dev.jna</groupId>
      <artifactId>jna</artifactId>
      <version>5.18.1</version>
    </dependency>
    <!-- Not the SDK's "mcp" bundle, which would bring a second Jackson, version 3. -->
    <dependency>
      <groupId>io.modelcontextprotocol.sdk</groupId>
      <artifactId>mcp-json-jackson2</artifactId>
      <version>2.2.0</version>
    </dependency>
    <!-- The client archive's logging. It is optional so that the coordinator does not inherit it. -->
    <dependency>
      <groupId>org.slf4j</groupId>
      <artifactId>slf4j-simple</artifactId>
      <version>${slf4j.version}</version>
      <scope>runtime</scope>
      <optional>true</optional>
    </dependency>
  </dependencies>

  <build>
    <finalName>fencelog-cli</finalName>
    <plugins>
      <!-- The tests install git hooks, which must never go where the developer's own settings point. -->
      <plugin>
        <artifactId>maven-surefire-plugin</artifactId>
        <configuration>
          <environmentVariables>
            <GIT_CONFIG_GLOBAL>/dev/null</GIT_CONFIG_GLOBAL>
            <GIT_CONFIG_NOSYSTEM>1</GIT_CONFIG_NOSYSTEM>
            <LC_ALL>C.UTF-8</LC_ALL>
          </environmentVariables>
        </configuration>
      </plugin>
      <plugin>
        <artifactId>maven-jar-plugin</artifactId>
        <configuration>
          <archive>
            <manifest>
              <addDefaultImplementationEntries>true</addDefaultImplementationEntries>
            </manifest>
          </archive>
        </configuration>
        <executions>
          <!-- The client archive's fencelog.jar. The full archive must not inherit its class path. -->
          <execution>
            <id>program</id>
            <goals>
              <goal>jar</goal>
            </goals>
            <configuration>
              <classifier>program</classifier>
              <archive>
                <manifest>
                  <mainClass>io.fencelog.cli.Main</mainClass>
                  <addClasspath>true</addClasspath>
                  <classpathPrefix>lib/</classpathPrefix>
                </manifest>
                <manifestEntries>
                  <!-- For JNA; newer Javas warn without it. -->
                  <Enable-Native-Access>ALL-UNNAMED</Enable-Native-Access>
                </manifestEntries>
              </archive>
            </configuration>
          </execution>
        </executions>
      </plugin>
    </plugins>
  </build>

  <profiles>
    <profile>
      <id>packages</id>
      <activation>
        <property>
          <name>!quick</name>
        </property>
      </activation>
      <build>
        <plugins>
          <plugin>
            <artifactId>maven-assembly-plugin</artifactId>
          </plugin>
          <plugin>
            <artifactId>maven-enforcer-plugin</artifactId>
            <executions>
              <execution>
                <goals>
                  <goal>enforce</goal>
                </goals>
                <configuration>
                  <rules>
                    <bannedDependencies>
                      <message>The client archive goes on every agent's host: keep Kafka and the server out of it.</message>
                      <excludes>
                        <exclude>io.fencelog:fencelog-coordinator</exclude>
                        <exclude>org.apache.kafka</exclude>
                        <exclude>org.rocksdb</exclude>
                        <exclude>org.eclipse.jetty</exclude>
                      </excludes>
                    </bannedDependencies>
                  </rules>
                </configuration>
              </execution>
            </executions>
          </plugin>
        </plugins>
      </build>
    </profile>
  </profiles>
</project>
