# How precisely should old-to-young pointers be remembered: by slot, by object or by card, and how large a card?
#
# A precise barrier costs the mutator more and leaves the collector less to scan. `cache` writes all over one
# long array, the worst case for remembering an object. `synthetic` writes a few small objects among many,
# the worst case for a large card. Eden is small, so that few cards get dirty between two collections.

collectors:
  - {name: serial, remembering: card, card_size: [32, 128, 512, 2KiB, 8KiB]}
  - {name: serial, remembering: [card-old-to-young, card-object], card_size: 512}
  - {name: serial, remembering: [object, slot]}

workloads:
  - {name: cache, size: 500_000, ops: 200_000, warmup: 20_000}
  - {name: synthetic, size: 48MiB, survival: 1%, loads: 16, locality: 0%, ops: 300_000, warmup: 30_000}

heap: 256MiB
young: 0.25%
threads: 1
invocations: 4

baseline: {remembering: card, card_size: 512}
figures:
  - {name: precision, kind: bar, y: [pause_total, wall]}
  - {name: card-size, kind: line, x: card_size, y: [pause_total, metadata_bytes], only: {remembering: card}}
  - {name: phases, kind: phases}
