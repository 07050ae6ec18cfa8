# What does collection cost at least, and how much memory buys that down?
#
# A run without any cost of collection cannot be had. But the cheapest run less its pauses, or less its collector's
# CPU time, bounds that ideal from above, so each total divided by it is a lower bound on the overhead. One
# mutator runs: a concurrent collector can hide its work on the other core from the wall clock, and not from
# the CPU clock. Running out of memory in the smallest heap is a result. `zgc` alone needs wide references,
# and pays for its larger objects.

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
  - {name: synthetic, size: 16MiB, ops: 300_000, warmup: 30_000}
  - {name: cache, size: 100_000, ops: 200_000, warmup: 20_000}

heap: [1.5x, 2x, 3x, 6x]
threads: 1
gc_threads: 2
invocations: 3

baseline: {collector: parallel}
figures:
  - {name: lower-bound, kind: line, x: heap, y: [wall_overhead, cpu_overhead]}
  - {name: pauses, kind: line, x: heap, y: [pause_total, stall_total]}
