# What do reference maps save, and what does doing without them keep alive?
#
# A precise scan reads only the slots that a map names. A conservative one tests every word of a stack against a
# bitmap of object starts, which mutators must fill, and keeps whatever a dead slot or a lookalike number points
# into. The profile measures that garbage against an exact retrace. In pauses it is all that floats; a concurrent
# marking adds its own. `trees` has no frames, and shows what the bitmap alone costs.

collectors:
  - {name: mark-sweep, label: paused}
  - {name: mark-sweep, label: concurrent, concurrent: true}
roots: [precise, conservative]

workloads:
  - {name: deep-stack, label: depth, size: [10_000, 40_000, 160_000], ops: 200_000}
  # No dead slot: only the leavings of returned frames, and then numbers that look like addresses too.
  - {name: deep-stack, label: clean frames, size: 40_000, dead: 0%, lookalikes: [0%, 50%], ops: 200_000}
  - {name: trees, size: 2_000, ops: 50_000}

heap: 96MiB
threads: 1
gc_threads: 2
invocations: 3
profile: true

baseline: {collector: paused, roots: precise}
figures:
  - name: depth
    kind: line
    x: size
    y: [phases.root_scan.mean, profile.floating_garbage_bytes]
    only: {workload: depth}
  - {name: retained, kind: bar, y: profile.floating_garbage_share, only: {collector: paused}}
  - {name: maps, kind: bar, y: [counters.map_bytes, counters.unshared_map_bytes], only: {workload: depth, size: 10_000}}
  - {name: time, kind: bar, y: wall, relative: true}
