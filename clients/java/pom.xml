<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>io.fencelog</groupId>
    <artifactId>fencelog-parent</artifactId>
    <version>0.2.0</version>
    <relativePath>../../pom.xml</relativePath>
  </parent>

  <artifactId>fencelog-client</artifactId>
  <name>Fencelog Java client</name>
  <description>Leases and fenced writes for Java programs.</description>

  <dependencies>
    <dependency>
      <groupId>io.fencelog</groupId>
      <artifactId>fencelog-schemas</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId>
      <artifactId>slf4j-api</artifactId>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <artifactId>maven-jar-plugin</artifactId>
        <configuration>
          <archive>
            <manifest>
              <addDefaultImplementationEntries>true</addDefaultImplementationEntries>
            </manifest>
            <manifestEntries>
              <Automatic-Module-Name>io.fencelog.client</Automatic-Module-Name>
            </manifestEntries>
          </archive>
        </configuration>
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
            <artifactId>maven-source-plugin</artifactId>
          </plugin>
          <plugin>
            <artifactId>maven-javadoc-plugin</artifactId>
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
                      <message>Users inherit the client's dependencies: allow no logging back end or server library.</message>
                      <excludes>
                        <exclude>*:*:*:*:compile</exclude>
                        <exclude>*:*:*:*:runtime</exclude>
                      </excludes>
                      <includes>
                        <include>io.fencelog:fencelog-schemas</include>
                        <include>org.apache.kafka:kafka-clients</include>
                        <include>at.yawk.lz4:lz4-java</include>
                        <include>com.github.luben:zstd-jni</include>
                        <include>org.xerial.snappy:snappy-java</include>
                        <include>org.apache.avro:avro</include>
                        <include>org.apache.commons:commons-compress</include>
                        <include>org.apache.commons:commons-lang3</include>
                        <include>commons-codec:commons-codec</include>
                        <include>commons-io:commons-io</include>
                        <include>com.fasterxml.jackson.core</include>
                        <include>org.jspecify:jspecify</include>
                        <include>org.slf4j:slf4j-api</include>
                      </includes>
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
