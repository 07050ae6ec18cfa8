# A gclab experiment. Check it with `gclab run --dry-run FILE`; `gclab list` shows every name and setting.
# Only `collectors` and `workloads` are required. A list is swept, and sweeps multiply.

collectors:
  - mark-compact                                # a bare name takes every default
  - {name: serial, remembering: [card, slot]}   # a barrier is chosen by its role

workloads:
  # With `rate` (operations a second) the loop is open and gives latency.
  # Without it the loop is closed and gives service time.
  - {name: cache, size: 200_000, ops: 200_000, warmup: 100_000, rate: 100_000}

heap: 128MiB          # units are binary; sweep it as [128MiB, 256MiB]
threads: 2            # mutators
invocations: 3        # fresh processes per configuration
seed: 1
timeout: 5min         # per invocation
# gc_threads: 2       # default: the available cores
# references: wide    # 64-bit slots; default: narrow
# check_heap: true    # check the heap around every collection; not for timing
