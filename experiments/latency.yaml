# How long is each collector's latency tail, and how does it grow with the offered load?
#
# Requests arrive at a fixed rate, so a pause or a stall delays every request behind it. The rates are shares of
# what the slowest collector sustains, and are the same for all. One mutator runs, which leaves a concurrent
# collector the other core. The workload has the DaCapo medians but a quarter of the live data, so that a
# short run sees several collections. `zgc` alone needs wide references, so its objects are half as large again.

collectors:
  - serial
  - parallel
  - mark-compact
  - mark-sweep
  - {name: mark-sweep, label: concurrent mark-sweep, concurrent: true}
  - cms
  - g1
  - shenandoah
  - zgc

workloads:
  - {name: synthetic, size: 16MiB, ops: 300_000, warmup: 60_000, rate: [25%, 50%, 75%, 95%]}

heap: 4x
threads: 1
gc_threads: 2
invocations: 3

baseline: {collector: parallel}
figures:
  - {name: tails, kind: latency, panels: rate}
  - {name: load, kind: line, x: rate, y: [latency_p50, latency_p99, latency_p999], scale: log}
  - {name: utilization, kind: utilization, only: {rate: 50%}}
