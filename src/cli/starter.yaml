# A gclab experiment. Check it with `gclab run --dry-run FILE`; `gclab list` shows every name and setting.
# Only `collectors` and `workloads` are required. A list is swept, and sweeps multiply.

collectors:
  - mark-compact                                # a bare name takes every default
  - {name: serial, remembering: [card, slot]}   # a barrier is chosen by its role

workloads:
  # With `rate` (operations a second, or 50% of what the slowest collector sustains) the loop is open and gives latency.
  # Without it the loop is closed and gives service time.
  - {name: cache, size: 200_000, ops: 200_000, warmup: 100_000, rate: 100_000}

heap: 128MiB          # units are binary; or multiples of the minimum heap, as in [2x, 4x]
threads: 2            # mutators
invocations: 3        # fresh processes per configuration; raise it and run again to add more
seed: 1
timeout: 5min         # per invocation
# baseline: serial    # what ratios refer to; default: the first configuration
# gc_threads: 2       # default: the available cores
# references: wide    # 64-bit slots; default: narrow where that works
# check_heap: true    # check the heap around every collection; not for timing
