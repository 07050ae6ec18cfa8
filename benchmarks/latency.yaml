# Each collector against its HotSpot namesake, with default flags and with the best of latency-flags.yaml:
# an open loop with one mutator, which leaves a core to the collector.

collectors:
  - serial
  - {name: hotspot, gc: serial}
  - {name: hotspot, gc: serial, label: tuned serial, workloads: [trees, cache], jvm_flags: -XX:NewRatio=31}
  - {name: hotspot, gc: serial, label: tuned serial, workloads: [ring], jvm_flags: -XX:NewRatio=7}
  - {name: hotspot, gc: serial, label: tuned serial, workloads: [graph, splay], jvm_flags: -XX:NewRatio=1}
  - {name: hotspot, gc: serial, label: tuned serial, workloads: [handoff]}
  - parallel
  - {name: hotspot, gc: parallel}
  - {name: hotspot, gc: parallel, label: tuned parallel, workloads: [trees], jvm_flags: -XX:NewRatio=31}
  - {name: hotspot, gc: parallel, label: tuned parallel, workloads: [cache, ring], jvm_flags: -XX:NewRatio=7}
  - {name: hotspot, gc: parallel, label: tuned parallel, workloads: [graph, splay], jvm_flags: -XX:NewRatio=1}
  - {name: hotspot, gc: parallel, label: tuned parallel, workloads: [handoff]}
  - cms
  - {name: hotspot, gc: cms, java_home: jdk11}
  - {name: hotspot, gc: cms, java_home: jdk11, label: tuned cms, workloads: [trees, cache, graph, splay, handoff], jvm_flags: -XX:NewRatio=31}
  - {name: hotspot, gc: cms, java_home: jdk11, label: tuned cms, workloads: [ring], jvm_flags: -XX:NewRatio=15 -XX:CMSInitiatingOccupancyFraction=50 -XX:+UseCMSInitiatingOccupancyOnly}
  - g1
  - {name: hotspot, gc: g1}
  - {name: hotspot, gc: g1, label: tuned g1, workloads: [trees, ring, splay, handoff], jvm_flags: -XX:MaxGCPauseMillis=5}
  - {name: hotspot, gc: g1, label: tuned g1, workloads: [cache], jvm_flags: -XX:MaxGCPauseMillis=20}
  - {name: hotspot, gc: g1, label: tuned g1, workloads: [graph]}
  - zgc
  - {name: hotspot, gc: zgc}
  - {name: hotspot, gc: zgc, label: tuned zgc, workloads: [trees, ring, graph], jvm_flags: -XX:ZAllocationSpikeTolerance=5}
  - {name: hotspot, gc: zgc, label: tuned zgc, workloads: [cache], jvm_flags: -XX:ConcGCThreads=2}
  - {name: hotspot, gc: zgc, label: tuned zgc, workloads: [splay, handoff]}
  - shenandoah
  - {name: hotspot, gc: shenandoah}
  - {name: hotspot, gc: shenandoah, label: tuned shenandoah, workloads: [trees, ring, handoff], jvm_flags: -XX:ConcGCThreads=2}
  - {name: hotspot, gc: shenandoah, label: tuned shenandoah, workloads: [cache, splay]}
  - {name: hotspot, gc: shenandoah, label: tuned shenandoah, workloads: [graph], jvm_flags: -XX:ShenandoahGCMode=generational}

# From 1 to 3.5 seconds: long enough to allocate about the size of the heap, or more.
workloads:
  - {name: trees, size: 10_000, rate: 25_000, ops: 37_500, warmup: 25_000}
  - {name: cache, size: 250_000, rate: 100_000, ops: 150_000, warmup: 100_000}
  - {name: ring, size: 32_000, rate: 200_000, ops: 200_000, warmup: 100_000}
  - {name: graph, size: 100_000, rate: 250_000, ops: 500_000, warmup: 200_000}
  - {name: splay, size: 110_000, rate: 120_000, ops: 420_000, warmup: 125_000}
  - {name: handoff, size: 65_000, rate: 40_000, ops: 130_000, warmup: 50_000}
threads: 1

heap: 128MiB
seed: 2
invocations: 10
