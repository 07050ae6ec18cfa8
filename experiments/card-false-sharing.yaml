# Do threads slow each other down through the card table, and does a conditional mark help?
#
# One cache line holds 64 cards: 32 KiB of heap with cards of 512 bytes. Threads that write to different
# objects within that much memory fight over the line, unless they only read a card that is dirty already.
# In `synthetic` each thread writes only its own objects. Those lie together, so the card size decides whether
# two threads' cards share a line. In `cache` the owners of one small table interleave, so its own lines are
# contended under either barrier, and the cards add to that.
# With one thread nothing is shared, and the difference is the cost of the test.

collectors:
  - {name: serial, remembering: [card, card-conditional], card_size: [64, 512, 64KiB]}

workloads:
  - name: synthetic
    size: 256KiB
    allocations: 1
    survival: 0%
    loads: 16
    stores: 256
    old_to_young: 0%
    old_to_old: 100%
    ops: 600_000
    warmup: 60_000
  - {name: cache, size: 4_000, ops: 1_500_000, warmup: 150_000}

heap: 64MiB
threads: [1, 2]
invocations: 4

baseline: {remembering: card-conditional, card_size: 512}
figures:
  - {name: sharing, kind: line, x: card_size, y: wall, series: remembering, panels: [workload, threads]}
  - {name: ratios, kind: bar, y: wall, relative: true}
