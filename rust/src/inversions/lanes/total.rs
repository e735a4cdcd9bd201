//! A sum in each lane that is twice as wide as the lane.

use crate::simd::Vector;

#[derive(Clone, Copy)]
pub(super) struct Total<V> {
    /// Offset by the sign bit, so that a signed comparison sees it wrap.
    low: V,
    carries: V,
}

impl<V: Vector> Total<V> {
    #[inline(always)]
    pub(super) fn new(any: V) -> Self {
        Self { low: any.splat(1 << (V::BITS - 1)), carries: any.splat(0) }
    }

    /// Adds unsigned amounts.
    #[inline(always)]
    pub(super) fn add(&mut self, amounts: V) {
        let low = self.low.add(amounts);
        self.carries = self.carries.sub(self.low.greater(low));
        self.low = low;
    }

    #[inline(always)]
    pub(super) fn get(&self, lane: usize) -> u64 {
        let low = self.low.get(lane) ^ 1 << (V::BITS - 1);
        u64::from(self.carries.get(lane)) << V::BITS | u64::from(low)
    }
}
