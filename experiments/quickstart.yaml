# When does a generational collector shorten the latency tail, and does its barrier matter?
# Two threads serve requests that arrive at a fixed rate, so a pause delays every request behind it.

collectors:
  - {name: serial, remembering: [card, slot]}
  - mark-compact

workloads:
  - {name: cache, size: 100_000, ops: 150_000, warmup: 50_000, rate: 100_000}
  - {name: trees, size: 5_000, ops: 37_500, warmup: 12_500, rate: 25_000}

heap: 64MiB
threads: 2
invocations: 2
