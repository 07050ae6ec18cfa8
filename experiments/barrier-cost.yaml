# What does each barrier cost the mutator, idle and active, as stores get denser?
#
# `mark-compact` needs no barrier, and allocates and pauses alike with any that rides on it. So the ratio to
# the run without one is the barrier's cost. An idle rider only tests that it has nothing to do. An active one
# logs and dirties as in a marking that never ends, with the bottom quarter of the heap as its old part.
# One mutator runs, which leaves the other core to the thread that empties the barrier's logs.

collectors:
  - {name: mark-compact, label: no barrier}
  - name: mark-compact
    active: [false, true]
    measure:
      - card
      - card-conditional
      - card-old-to-young
      - card-object
      - card-initializing
      - object
      - slot
      - g1-queue
      - g1-two-tables
      - satb
      - hybrid
      - dijkstra
      - steele
      - incremental-update
      - incremental-update-conditional
      - colored
      - load-reference

workloads:
  # Each operation also makes 32 loads and 16 objects. The live data just fits the old part.
  - {name: synthetic, size: 7MiB, loads: 32, stores: [8, 64, 256], ops: 200_000, warmup: 40_000}

heap: 44MiB
# Under `zgc`, `colored` has wide references, so all have them here.
references: wide
threads: 1
invocations: 3

baseline: {collector: no barrier}
figures:
  - name: cost
    kind: bar
    y: wall
    relative: true
    series: measure
    panels: [stores, active]
    only: {active: [false, true]}
  - name: by-barrier
    kind: line
    x: stores
    y: wall
    relative: true
    series: active
    panels: measure
    only: {active: [false, true]}
