# Old versions live just long enough to be promoted. How does that change the tail?

name: trie
collectors: [parallel, g1, zgc]
workloads:
  - {name: trie, size: 60_000, ops: 100_000, rate: 100_000, versions: [100, 20_000]}
heap: 96MiB
threads: 1
invocations: 3
