//! The workloads' random numbers.

/// SplitMix64. It is part of each workload's definition: another generator gives other checksums.
#[derive(Clone, Debug)]
pub struct Rng(u64);

impl Rng {
    /// The generator of one thread.
    pub fn new(seed: u64, thread: usize) -> Self {
        Self(seed.wrapping_mul(1_000_003).wrapping_add(thread as u64))
    }

    /// 64 random bits.
    #[inline]
    pub fn bits(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
        mixed ^ mixed >> 31
    }

    /// A number above 0 and at most 1.
    #[inline]
    pub fn share(&mut self) -> f64 {
        ((self.bits() >> 11) + 1) as f64 / (1u64 << 53) as f64
    }

    /// A number below `bound`, which is at most 2<sup>32</sup>.
    #[inline]
    pub fn below(&mut self, bound: usize) -> usize {
        (((self.bits() >> 32) * bound as u64) >> 32) as usize
    }
}
