FROM maven:3.9-eclipse-temurin-25 AS build
WORKDIR /build
COPY .mvn .mvn
COPY pom.xml .
COPY src/main src/main
# For the commit in /actuator/info. As a pattern, it may match nothing.
COPY .gi[t] .git
RUN --mount=type=cache,target=/root/.m2 \
    mvn --batch-mode --quiet package -Dmaven.test.skip=true \
    && java -Djarmode=tools -jar target/firn.jar extract --layers --destination layers

FROM eclipse-temurin:25-jre
RUN groupadd --gid 10001 firn \
    && useradd --uid 10001 --gid firn --no-create-home --home-dir /tmp firn \
    && install -d -o firn -g firn /data
WORKDIR /app
COPY --from=build /build/layers/dependencies/ ./
COPY --from=build /build/layers/application/ ./

# Trained here, as the cache fits only this JVM and these files. The heap is small so that the cache has compressed
# pointers, as a container's JVM has. Cached adapters are machine code for the builder's processor (JDK-8388703).
RUN java -XX:AOTCacheOutput=firn.aot -Xmx512m -XX:+UnlockDiagnosticVMOptions -XX:-AOTAdapterCaching \
    --enable-native-access=ALL-UNNAMED --sun-misc-unsafe-memory-access=allow -cp firn.jar dev.firn.TrainingRun

# By number, so that Kubernetes can tell that it is not root.
USER 10001:10001
ENV SERVER_ADDRESS=0.0.0.0 FIRN_DATA_DIR=/data
# Nothing else is written to. SQLite and the codecs unpack native libraries into /tmp, so it must not be noexec.
VOLUME ["/data", "/tmp"]
EXPOSE 8080
# With the cache's profiles, C2 would spend a core on code that only the start runs. The Tier2 flags make it wait for more calls.
# The Tier4 flags and the two limits on inlining make C2 compile fewer and smaller units. With a frequency ratio above 0, C2
# may leave tiny methods out of a hot loop, if their calls were still rare when it compiled the loop.
# For these flags and the collector, see docs/internals/performance.md.
# Without SurvivorRatio, the parallel collector may keep over a fifth of the heap in two empty survivor spaces.
ENTRYPOINT ["java", "-XX:AOTCache=firn.aot", "-XX:Tier2InvokeNotifyFreqLog=19", "-XX:Tier2BackedgeNotifyFreqLog=21", \
    "-XX:Tier4InvocationThreshold=30000", "-XX:Tier4MinInvocationThreshold=30000", "-XX:Tier4BackEdgeThreshold=400000", \
    "-XX:InlineSmallCode=800", "-XX:MaxInlineLevel=6", "-XX:+UnlockDiagnosticVMOptions", "-XX:MinInlineFrequencyRatio=0", \
    "-XX:+UseParallelGC", "-XX:SurvivorRatio=8", "-XX:+UseTransparentHugePages", \
    "-XX:MaxRAMPercentage=70", "-XX:+ExitOnOutOfMemoryError", \
    "--enable-native-access=ALL-UNNAMED", "--sun-misc-unsafe-memory-access=allow", "-jar", "firn.jar"]
