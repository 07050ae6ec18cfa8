# How do gclab's collectors compare with their HotSpot namesakes on the same work, in the same heap?
# HotSpot runs the workloads' Java twins, whose checksums must agree with gclab's.
# It needs a JDK: that of JAVA_HOME, or else of the `java` on the path.

collectors:
  - serial
  - {name: hotspot, gc: serial}
  - parallel
  - {name: hotspot, gc: parallel}
  - g1
  - {name: hotspot, gc: g1}
  - zgc
  - {name: hotspot, gc: zgc}
  - shenandoah
  - {name: hotspot, gc: shenandoah}
  - cms
  # CMS left HotSpot with JDK 14, so its twin needs an older one:
  # - {name: hotspot, gc: cms, java_home: /usr/lib/jvm/java-11-openjdk-amd64}

workloads:
  # Throughput: a closed loop with two mutators. The warm-up gives the JIT compiler its time.
  - {name: trees, warmup: 100_000}
  - {name: cache, warmup: 400_000}
  - {name: ring, warmup: 400_000}
  - {name: graph, warmup: 800_000}
  - {name: splay, warmup: 500_000}
  - {name: handoff, warmup: 200_000}
  # Latency: an open loop of five seconds with one mutator, which leaves a core to the collector.
  - {name: trees, label: trees open, threads: 1, rate: 25_000, ops: 125_000, warmup: 50_000}
  - {name: cache, label: cache open, threads: 1, rate: 100_000, ops: 500_000, warmup: 200_000}
  - {name: ring, label: ring open, threads: 1, rate: 200_000, ops: 1_000_000, warmup: 200_000}
  - {name: graph, label: graph open, threads: 1, rate: 250_000, ops: 1_250_000, warmup: 400_000}
  - {name: splay, label: splay open, threads: 1, rate: 120_000, ops: 600_000, warmup: 250_000}
  - {name: handoff, label: handoff open, threads: 1, rate: 40_000, ops: 200_000, warmup: 100_000}

heap: 256MiB
invocations: 3

# Ratios refer to this. Name another and run the file again: that rebuilds the report and reruns nothing.
baseline: {collector: hotspot, gc: g1}
figures:
  - {kind: bar, name: wall-time, y: wall, only: {rate: 0}, relative: true}
  - {kind: bar, name: pause-total, y: pause_total, only: {rate: 0}, relative: true}
  - {kind: latency, name: tails, only: {threads: 1}}
