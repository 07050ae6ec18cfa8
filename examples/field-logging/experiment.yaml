# What does field logging cost the mutator, and save the collector, beside cards and slot logging?

name: field-logging
collectors:
  - {name: serial, young: 10%, remembering: [card, slot]}
  - {name: serial, young: 10%, remembering: field, skip_null: [true, false]}
workloads:
  - {name: splay, size: 50_000, ops: 300_000}
  - {name: graph, size: 50_000, ops: 500_000}
heap: 64MiB
threads: 1
invocations: 3

baseline: {remembering: card}
figures:
  - {kind: bar, name: wall-time, y: wall, relative: true}
  - {kind: bar, name: logged-fields, y: counters.logged_fields, only: {remembering: field}}
