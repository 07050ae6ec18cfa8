# What does each of G1's features buy, and which of its two post-barriers is cheaper?
#
# Each row adds one feature to the row above it. The first has only regions: it marks in a pause, and then
# evacuates the emptiest ones. A goal of 10 seconds is in effect no goal. The last row replaces the fence and
# queue of the post-barrier by two card tables.

collectors:
  - {name: g1, label: regions, generations: false, concurrent: false, pause_goal: 10s}
  - {name: g1, label: generations, concurrent: false, pause_goal: 10s}
  - {name: g1, label: concurrent marking, pause_goal: 10s}
  - {name: g1, label: pause goal, pause_goal: 10ms}
  - {name: g1, label: two tables, pause_goal: 10ms, remembering: g1-two-tables}

workloads:
  - {name: synthetic, size: 48MiB, ops: 1_200_000, warmup: 250_000}
  # Old-to-old stores, which take the post-barrier's slow path.
  - {name: graph, size: 200_000, ops: 1_200_000, warmup: 250_000}
  - {name: trees, size: 15_000, ops: 120_000, warmup: 25_000}

heap: 160MiB
threads: 1
invocations: 3

baseline: {collector: pause goal}
figures:
  - {name: features, kind: bar, y: [pause_max, pause_total, wall]}
  - {name: pauses, kind: pause}
  - {name: phases, kind: phases}
