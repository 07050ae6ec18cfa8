# Which flags give HotSpot its shortest wall time on each workload? throughput.yaml has the winners.

collectors:
  - {name: hotspot, gc: [serial, parallel, g1, zgc, shenandoah]}
  - {name: hotspot, gc: cms, java_home: jdk11}
  - {name: hotspot, gc: [serial, parallel], jvm_flags: [-XX:NewRatio=31, -XX:NewRatio=7, -XX:NewRatio=1]}
  - name: hotspot
    gc: cms
    java_home: jdk11
    jvm_flags:
      - -XX:NewRatio=31
      - -XX:NewRatio=7
      - -XX:NewRatio=1
      - -XX:NewRatio=15 -XX:CMSInitiatingOccupancyFraction=50 -XX:+UseCMSInitiatingOccupancyOnly
  - {name: hotspot, gc: g1, jvm_flags: [-XX:MaxGCPauseMillis=5, -XX:MaxGCPauseMillis=20]}
  - {name: hotspot, gc: zgc, jvm_flags: [-XX:ConcGCThreads=2, -XX:ZAllocationSpikeTolerance=5]}
  - {name: hotspot, gc: shenandoah, jvm_flags: [-XX:ConcGCThreads=2, -XX:ShenandoahGCMode=generational]}

workloads:
  - {name: trees, size: 10_000, ops: 150_000, warmup: 50_000}
  - {name: cache, size: 250_000, ops: 500_000, warmup: 200_000}
  - {name: ring, size: 32_000, ops: 1_000_000, warmup: 200_000}
  - {name: graph, size: 100_000, ops: 1_000_000, warmup: 400_000}
  - {name: splay, size: 110_000, ops: 600_000, warmup: 250_000}
  - {name: handoff, size: 65_000, ops: 250_000, warmup: 100_000}

heap: 128MiB
seed: 2
invocations: 1
timeout: 1min
