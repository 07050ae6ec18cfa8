# Each collector against its HotSpot namesake, with default flags and with the best of throughput-flags.yaml:
# a closed loop with two mutators.

collectors:
  - serial
  - {name: hotspot, gc: serial}
  - {name: hotspot, gc: serial, label: tuned serial, workloads: [trees], jvm_flags: -XX:NewRatio=7}
  - {name: hotspot, gc: serial, label: tuned serial, workloads: [cache, ring, graph, handoff], jvm_flags: -XX:NewRatio=1}
  - {name: hotspot, gc: serial, label: tuned serial, workloads: [splay]}
  - parallel
  - {name: hotspot, gc: parallel}
  - {name: hotspot, gc: parallel, label: tuned parallel, workloads: [trees], jvm_flags: -XX:NewRatio=7}
  - {name: hotspot, gc: parallel, label: tuned parallel, workloads: [cache, splay]}
  - {name: hotspot, gc: parallel, label: tuned parallel, workloads: [ring, graph, handoff], jvm_flags: -XX:NewRatio=1}
  - cms
  - {name: hotspot, gc: cms, java_home: jdk11}
  - {name: hotspot, gc: cms, java_home: jdk11, label: tuned cms, workloads: [trees], jvm_flags: -XX:NewRatio=7}
  - {name: hotspot, gc: cms, java_home: jdk11, label: tuned cms, workloads: [cache, ring, graph, splay], jvm_flags: -XX:NewRatio=1}
  - {name: hotspot, gc: cms, java_home: jdk11, label: tuned cms, workloads: [handoff]}
  - g1
  - {name: hotspot, gc: g1}
  - {name: hotspot, gc: g1, label: tuned g1, workloads: [trees], jvm_flags: -XX:MaxGCPauseMillis=5}
  - {name: hotspot, gc: g1, label: tuned g1, workloads: [cache, graph, splay]}
  - {name: hotspot, gc: g1, label: tuned g1, workloads: [ring, handoff], jvm_flags: -XX:MaxGCPauseMillis=20}
  - zgc
  - {name: hotspot, gc: zgc}
  - {name: hotspot, gc: zgc, label: tuned zgc, workloads: [trees, cache, handoff], jvm_flags: -XX:ConcGCThreads=2}
  - {name: hotspot, gc: zgc, label: tuned zgc, workloads: [ring, graph, splay], jvm_flags: -XX:ZAllocationSpikeTolerance=5}
  - shenandoah
  - {name: hotspot, gc: shenandoah}
  - {name: hotspot, gc: shenandoah, label: tuned shenandoah, workloads: [trees, cache, ring, graph, splay, handoff], jvm_flags: -XX:ConcGCThreads=2}

workloads:
  - {name: trees, size: 10_000, ops: 150_000, warmup: 50_000}
  - {name: cache, size: 250_000, ops: 500_000, warmup: 200_000}
  - {name: ring, size: 32_000, ops: 1_000_000, warmup: 200_000}
  - {name: graph, size: 100_000, ops: 1_000_000, warmup: 400_000}
  - {name: splay, size: 110_000, ops: 600_000, warmup: 250_000}
  - {name: handoff, size: 65_000, ops: 250_000, warmup: 100_000}

heap: 128MiB
seed: 2
invocations: 10
