# As throughput.yaml, but each side gets three times the least heap in which its own serial collector finishes.
# That takes away what gclab gains from its smaller objects fitting the heap better.

x-jdk25: &jdk25 {name: hotspot, min_heap_collector: {name: hotspot, gc: serial}}
x-jdk11: &jdk11 {name: hotspot, java_home: jdk11, min_heap_collector: {name: hotspot, gc: serial, java_home: jdk11}}

collectors:
  - serial
  - {<<: *jdk25, gc: serial}
  - parallel
  - {<<: *jdk25, gc: parallel}
  - cms
  - {<<: *jdk11, gc: cms}
  - g1
  - {<<: *jdk25, gc: g1}
  - zgc
  - {<<: *jdk25, gc: zgc}
  - shenandoah
  - {<<: *jdk25, gc: shenandoah}

workloads:
  - {name: trees, size: 10_000, ops: 150_000, warmup: 50_000}
  - {name: cache, size: 250_000, ops: 500_000, warmup: 200_000}
  - {name: ring, size: 32_000, ops: 1_000_000, warmup: 200_000}
  - {name: graph, size: 100_000, ops: 1_000_000, warmup: 400_000}
  - {name: splay, size: 110_000, ops: 600_000, warmup: 250_000}
  - {name: handoff, size: 65_000, ops: 250_000, warmup: 100_000}

heap: 3x
seed: 2
invocations: 10
# A heap in which a run takes longer counts as too small.
timeout: 20s
