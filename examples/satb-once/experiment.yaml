# Does logging each object once save work where a program writes the same objects again and again?

name: satb-once
collectors:
  # Marking starts at once, so that the barrier is on for much of the time.
  - {name: cms, marking: [satb, satb-once, incremental-update], start_occupancy: 1%}
workloads:
  - {name: splay, size: 50_000, ops: 300_000}
  - {name: graph, size: 50_000, ops: 500_000}
heap: 64MiB
threads: 1
invocations: 3
profile: true

baseline: {marking: satb}
figures:
  - {kind: bar, name: wall-time, y: wall, relative: true}
  - {kind: bar, name: slow-paths, y: profile.marking_slow_paths_per_op}
