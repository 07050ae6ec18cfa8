# How late can a concurrent cycle start before allocation outruns it, and what happens then?
#
# The mutator allocates flat out and does little else. A cycle that starts early ends in time, at the price of
# more cycles. One that starts late loses the race: `mark-sweep` and `zgc` stall the mutator, `cms` and `g1` fall
# back on a pause, and `shenandoah` slows the mutator first. `start_occupancy` is a share of the whole heap, except
# that `cms` takes it of the old generation and `g1` counts only old regions. One mutator runs, which leaves the
# other core to the collector. All have wide references, as `zgc` must, so the live data is 20% of every heap.

collectors:
  - {name: mark-sweep, concurrent: true}
  - cms
  - g1
  - shenandoah
  - zgc
start_occupancy: [25%, 45%, 65%, 80%, 95%]

workloads:
  - {name: synthetic, size: 12MiB, survival: 30%, loads: 16, ops: 450_000, warmup: 75_000}

heap: 96MiB
references: wide
threads: 1
gc_threads: 2
invocations: 3

baseline: {collector: mark-sweep, start_occupancy: 25%}
figures:
  - {name: outrun, kind: line, x: start_occupancy, y: [fallbacks, stall_total]}
  - {name: price, kind: line, x: start_occupancy, y: [counters.concurrent_cycles, collector_cpu, wall]}
  - {name: longest, kind: line, x: start_occupancy, y: [pause_max, stall_max]}
