# From the project's root, once `./fencelog --version` has built the jars:
#   docker build -f docker/Dockerfile -t fencelog .

# It needs a JRE (17 or later) on the PATH, a POSIX shell, and glibc and libstdc++ for RocksDB.
ARG BASE_IMAGE=eclipse-temurin:17-jre
FROM ${BASE_IMAGE}

LABEL org.opencontainers.image.title="Fencelog" \
      org.opencontainers.image.description="Leases with fencing tokens, on Kafka"

USER 0
# Group 0 may write as well, for platforms that choose the user's id themselves.
RUN mkdir -p /var/lib/fencelog && chown 10001:0 /var/lib/fencelog && chmod 770 /var/lib/fencelog

COPY coordinator/target/lib /opt/fencelog/lib
COPY coordinator/target/fencelog.jar LICENSE /opt/fencelog/
COPY coordinator/target/bin /opt/fencelog/bin
# COPY keeps the modes that the builder's umask gave.
RUN chmod -R a+rX /opt/fencelog && chmod 755 /opt/fencelog/bin/fencelog

ENV PATH=/opt/fencelog/bin:$PATH
# RocksDB needs the rest of the container's memory.
ENV FENCELOG_JAVA_OPTS=-XX:MaxRAMPercentage=50
USER 10001:0
WORKDIR /var/lib/fencelog
VOLUME /var/lib/fencelog
EXPOSE 7411

HEALTHCHECK --interval=10s --timeout=15s --start-period=2m --retries=3 \
  CMD ["java", "-Xmx32m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData", \
       "-cp", "/opt/fencelog/fencelog.jar", "io.fencelog.coordinator.cli.HealthCheck"]

ENTRYPOINT ["fencelog"]
CMD ["--help"]
