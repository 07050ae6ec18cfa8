# The textbook lost object. At some point the marker has made A black and B grey, and C is still
# white. The mutator then gives A a reference to C, and deletes the one in B. Nothing leads the marker
# to C any more, unless a barrier has noticed one of the two stores.
objects:          # the first is held by a global root; fields are called f, g, h and i
  A: [B, null]
  B: [C, null]
  C: [null, null]
mutators:
  - program:
      - b = A.f
      - c = b.f
      - A.g = c
      - b.f = null
