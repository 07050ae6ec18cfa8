# From this folder: cargo run --release -- run experiment.yaml
# The new barrier and workload, each beside a built-in one. Runs of the same work must agree on their checksum.

collectors:
  - {name: mark-sweep, concurrent: true, marking: [satb, satb-changes]}
  - {name: cms, marking: satb-changes, young: 10%}

workloads:
  - {name: shuffle, size: 20_000, ops: 3_000_000}
  - {name: splay, size: 10_000, ops: 200_000}

heap: 16MiB
threads: 2
invocations: 1
check_heap: true
