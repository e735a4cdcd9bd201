//! Scores one random threshold on each feature, eight features at a time, in two passes.

use std::array::from_fn;
use std::hint::select_unpredictable;

use fastrand::Rng;

use crate::simd::Floats;
use crate::{Result, Runner};

/// Features side by side. It is the same on every backend, so that the sums are too.
pub const LANES: usize = 8;
pub(super) type Lanes = [f32; LANES];

#[derive(Clone, Copy, Default)]
pub(super) struct Split {
    pub lane: usize,
    pub threshold: f32,
    /// The fall in the weighted squared error of the target.
    pub gain: f32,
}

/// Each row has `n_blocks` blocks of features. Its target is its weight, and then its weighted
/// targets.
pub(super) struct Splitter<'a, F, const G: usize> {
    pub zero: F,
    pub features: &'a [Lanes],
    pub n_blocks: usize,
    pub targets: &'a [[f32; G]],
}

impl<F: Floats, const G: usize> Splitter<'_, F, G> {
    /// The best split of these rows, or `None` if their features are all equal.
    #[inline(always)]
    pub fn best(&self, rows: &[u32], rng: &mut Rng, runner: &Runner) -> Result<Option<Split>> {
        let mut totals = [0.0; G];
        for &row in rows {
            let target = &self.targets[row as usize];
            totals = from_fn(|g| totals[g] + target[g]);
        }
        let mut best = (0, Split::default());
        for block in 0..self.n_blocks {
            runner.check_over(&(0..rows.len()))?;
            let (low, high) = self.ranges(rows, block);
            let bits = [rng.u64(..), rng.u64(..)];
            let random: [u16; LANES] = from_fn(|l| (bits[l / 4] >> (l % 4 * 16)) as u16);
            let shares: Lanes = from_fn(|l| f32::from(random[l]) / 65536.0);
            let drawn: Lanes = from_fn(|l| low[l] + shares[l] * (high[l] - low[l]));
            let thresholds: Lanes = from_fn(|l| if drawn[l] < high[l] { drawn[l] } else { low[l] });
            // Every split of two rows is the same, and they are a third of the nodes.
            let gains = match rows.len() {
                2 => [0.0; LANES],
                _ => self.gains(rows, block, thresholds, totals),
            };
            // Small nodes often have equal gains on many features, so random low bits break near
            // ties.
            let keys: [u32; LANES] = from_fn(|l| {
                let key =
                    gains[l].to_bits() & !0x7ff | (u32::from(random[l]) & 0x7f) << 4 | 8 | l as u32;
                if low[l] < high[l] { key } else { 0 }
            });
            let key = keys.into_iter().fold(0, u32::max);
            let l = key as usize % LANES;
            let found = Split { lane: block * LANES + l, threshold: thresholds[l], gain: gains[l] };
            best = select_unpredictable(key > best.0, (key, found), best);
        }
        Ok((best.0 > 0).then_some(best.1))
    }

    /// With the weight w on the left and W in all, and s the left sum less w times the mean, the
    /// squared error falls by ‖s‖² · W / (w · (W − w)).
    #[inline(always)]
    fn gains(&self, rows: &[u32], block: usize, thresholds: Lanes, totals: [f32; G]) -> Lanes {
        let sums = self.left_sums(rows, block, thresholds);
        let weight = totals[0];
        let mut squares = [0.0f32; LANES];
        let left = sums[0].values();
        let shares: Lanes = from_fn(|l| left[l] / weight);
        for g in 1..G {
            let sums = sums[g].values();
            let centred: Lanes = from_fn(|l| sums[l] - shares[l] * totals[g]);
            squares = from_fn(|l| squares[l] + centred[l] * centred[l]);
        }
        let sizes: Lanes = from_fn(|l| shares[l] * (weight - left[l]));
        from_fn(|l| if sizes[l] > 0.0 { squares[l] / sizes[l] } else { 0.0 })
    }

    #[inline(always)]
    fn ranges(&self, rows: &[u32], block: usize) -> (Lanes, Lanes) {
        let mut low = self.zero.splat(f32::INFINITY);
        let mut high = self.zero.splat(f32::NEG_INFINITY);
        for &row in rows {
            let x = self.block(row, block);
            (low, high) = (low.min(x), high.max(x));
        }
        (low.values(), high.values())
    }

    /// For each lane, the sum of the targets of the rows that go left.
    #[inline(always)]
    fn left_sums(&self, rows: &[u32], block: usize, thresholds: Lanes) -> [F; G] {
        let mut sums = [self.zero; G];
        let thresholds = self.zero.load(&thresholds);
        for &row in rows {
            let goes_left = self.block(row, block).at_most(thresholds);
            let target = &self.targets[row as usize];
            for g in 0..G {
                sums[g] = sums[g].add_where(goes_left, target[g]);
            }
        }
        sums
    }

    #[inline(always)]
    fn block(&self, row: u32, block: usize) -> F {
        self.zero.load(&self.features[row as usize * self.n_blocks + block])
    }
}
