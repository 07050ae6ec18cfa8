# G1's remembered sets, from sparse to coarse: what does less space cost in scan time?
#
# A set lists up to `sparse_cards` cards of each source region, then gives the source one of `fine_tables`
# bitmaps, and when none is left keeps one bit that stands for the whole region. Only refinement fills the
# sets, so it runs eagerly here. Regions are small, so that there are many sources.

collectors:
  - {name: g1, label: sparse, sparse_cards: 64, fine_tables: 512}
  - {name: g1, label: default}
  - {name: g1, label: fine, sparse_cards: 0, fine_tables: 512}
  - {name: g1, label: few bitmaps, sparse_cards: 4, fine_tables: 8}
  - {name: g1, label: no bitmaps, sparse_cards: 4, fine_tables: 0}
  - {name: g1, label: coarse, sparse_cards: 0, fine_tables: 0}

workloads:
  - {name: graph, size: 200_000, ops: 700_000, warmup: 150_000}
  - {name: synthetic, size: 32MiB, loads: 16, ops: 1_000_000, warmup: 150_000}

eager_refinement: true
region_size: 256KiB
heap: 128MiB
threads: 1
invocations: 3

baseline: {collector: default}
figures:
  # The tables are reserved whole, so `metadata_bytes` is the space that a setting costs.
  - {name: space-and-time, kind: bar, y: [metadata_bytes, phases.remembered set, counters.cards_scanned]}
  # What is in use at each level, on average over the pauses.
  - name: levels
    kind: bar
    y:
      - counters.rset_sparse_bytes / counters.rset_samples
      - counters.rset_fine_bytes / counters.rset_samples
      - counters.rset_coarse_entries / counters.rset_samples
  - {name: useful-cards, kind: bar, y: counters.cards_with_pointers / counters.cards_scanned}
