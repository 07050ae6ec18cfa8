# How long does it take to stop the threads: in counted loops, with many threads, by flag or by page?
#
# A timer requests 211 safepoints a second that do no work. The rate is prime, so that they do not keep step
# with the workloads. Any collection's time to reach its safepoint counts too.
# `counted-loop` polls every `poll_every` rounds of a loop of four million; 0 is never within the loop.
# It has one thread, so that the timer has a core. `sleepers` has up to 1,000 threads that sleep in safe
# regions and wake together. A sleeping thread need not be waited for, but one that has lost its core must be.

collectors:
  - {name: serial, poll: [flag, page], safepoint_rate: 211}

workloads:
  - name: counted-loop
    threads: 1
    size: 4_000_000
    poll_every: [1, 1_000, 100_000, 0]
    garbage: 0
    ops: 300
    warmup: 20
  - name: sleepers
    threads: [2, 10, 100, 1000]
    size: 10_000
    burst: 1_000
    rate: 20_000
    ops: 24_000
    warmup: 2_000

heap: 256MiB
invocations: 4

baseline: {poll: flag}
figures:
  - name: reach
    kind: bar
    y: phases.safepoint-reach.mean
    scale: log
    series: [poll_every, threads, poll]
    panels: workload
  # What the polls cost the loop.
  - {name: polling, kind: bar, y: wall, series: [poll_every, poll], only: {workload: counted-loop}}
  - name: threads
    kind: line
    x: threads
    y: [phases.safepoint-reach.mean, phases.safepoint-release.mean, phases.safepoint-wake.mean]
    series: poll
    only: {workload: sleepers}
