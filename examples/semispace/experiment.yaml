# How much heap does a semispace collector need to match one that compacts, and does the order of copying matter?

name: semispace
collectors:
  - mark-compact
  - {name: semispace, order: [breadth-first, depth-first]}
workloads:
  - {name: handoff, size: 10_000, ops: 200_000}
heap: [16MiB, 24MiB, 48MiB]
threads: 1
invocations: 3

figures:
  - {kind: line, name: wall-time, x: heap, y: wall, series: collector}
