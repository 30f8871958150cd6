# Build from the root of the checkout: docker build -f docker/Dockerfile -t sediment .

FROM maven:3-eclipse-temurin-25 AS build
COPY . /src
RUN /src/docker/assemble /image

FROM debian:stable-slim
COPY --from=build /image /
ENV JAVA_HOME=/opt/sediment/java
ENV SEDIMENT_DEFAULTS=/opt/sediment/defaults.conf
ENV PATH=/opt/sediment/bin:/usr/local/bin:/usr/bin:/bin
RUN sediment-cache && install -d -o 10001 -g 10001 -m 700 /var/lib/sediment

# ECS gives a FireLens router its socket directory only if the user is a number.
USER 10001:10001
WORKDIR /var/lib/sediment
# Both stay writable under a read-only root. The codecs unpack their native code into /tmp.
VOLUME ["/var/lib/sediment", "/tmp"]
EXPOSE 24224/tcp 24224/udp 4318/tcp
HEALTHCHECK --interval=10s --timeout=3s --start-period=30s CMD ["healthcheck"]
ENTRYPOINT ["sediment"]
CMD ["run"]
