# Incremental update or a snapshot at the beginning: what does each leave for remark, and what does each keep in vain?
#
# The textbook has a trade. A snapshot keeps all that dies during a marking, and has only its logs to empty at
# remark. Incremental update can free some of that, and must rescan roots and written objects with the world
# stopped. Under `cms` its remark begins with a young collection, since young objects are among those roots.
# An object that is born black floats whatever the barrier, so one variant has them born white.
#
# Remark is timed in ordinary runs. Floating garbage comes from the profile, which compares every marking with an
# exact retrace. One mutator runs, which leaves the other core to the marker.

collectors:
  - {name: mark-sweep, concurrent: true, marking: [satb, incremental-update]}
  - {name: mark-sweep, label: mark-sweep incremental-update born white, concurrent: true, marking: incremental-update, born: white}
  # A small young generation, so that the old one fills often.
  - {name: cms, marking: [satb, incremental-update], young: 10%}

workloads:
  - {name: synthetic, size: 16MiB, survival: 30%, stores: [8, 64], ops: 550_000, warmup: 100_000}

heap: 64MiB
start_occupancy: 50%
threads: 1
gc_threads: 2
invocations: 3
profile: true

baseline: {collector: mark-sweep, marking: satb}
figures:
  - {name: trade, kind: bar, y: [pauses.remark.mean, profile.floating_garbage_bytes]}
  - {name: remark-work, kind: bar, y: counters.remark_work/pauses.remark.count}
  - {name: cycles, kind: bar, y: [counters.concurrent_cycles, collector_cpu]}
