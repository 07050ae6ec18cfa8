name: released
collectors: [mark-compact, {name: cms, label: "CMS & co"}]
workloads:
  - {name: cache, size: 20_000, ops: 60_000, warmup: 1000, rate: [0, 400_000]}
heap: [2MiB, 12MiB]
invocations: 2
