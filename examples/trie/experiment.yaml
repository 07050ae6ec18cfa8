# Old versions live just long enough to be promoted. How does that change the tail?

name: trie
collectors: [parallel, g1, zgc]
workloads:
  - {name: trie, size: 60_000, ops: 200_000, rate: 200_000, versions: [100, 10_000]}
heap: 48MiB
threads: 1
invocations: 3
