//! Scores one random threshold on each feature, eight features at a time, in two passes.

use std::array::from_fn;
use std::hint::select_unpredictable;

use fastrand::Rng;

use crate::parallel::spans;
use crate::{Result, Runner};

/// Features side by side. It is the same on every backend, so that the sums are too.
pub const LANES: usize = 8;
pub(super) type Lanes = [f32; LANES];
/// Rows between checks for Ctrl-C.
const STRETCH: usize = 1 << 15;

#[derive(Clone, Copy, Default)]
pub(super) struct Split {
    pub lane: usize,
    pub threshold: f32,
    /// The fall in the weighted squared error of the guide.
    pub gain: f32,
}

/// Each row has `n_blocks` blocks of features. Its guide is its weight, and then its weighted
/// targets.
pub(super) struct Splitter<'a, const G: usize> {
    pub features: &'a [Lanes],
    pub n_blocks: usize,
    pub guides: &'a [[f32; G]],
}

impl<const G: usize> Splitter<'_, G> {
    /// The best split of these rows, or `None` if their features are all equal.
    #[inline(always)]
    pub fn best(&self, rows: &[u32], rng: &mut Rng, runner: &Runner) -> Result<Option<Split>> {
        let mut totals = [0.0; G];
        for &row in rows {
            let guide = &self.guides[row as usize];
            totals = from_fn(|g| totals[g] + guide[g]);
        }
        let means: [f32; G] = from_fn(|g| totals[g] / totals[0]);
        let mut best = (0, Split::default());
        for block in 0..self.n_blocks {
            let (low, high) = self.ranges(rows, block);
            let bits = [rng.u64(..), rng.u64(..)];
            let random: [u16; LANES] = from_fn(|l| (bits[l / 4] >> (l % 4 * 16)) as u16);
            let shares: Lanes = from_fn(|l| f32::from(random[l]) / 65536.0);
            let drawn: Lanes = from_fn(|l| low[l] + shares[l] * (high[l] - low[l]));
            let thresholds: Lanes = from_fn(|l| if drawn[l] < high[l] { drawn[l] } else { low[l] });
            let mut sums = [[0.0; LANES]; G];
            for part in spans(0..rows.len(), STRETCH) {
                runner.check_over(&part)?;
                sums = self.add_left(sums, &rows[part], block, thresholds);
            }
            // With the weight w on the left and W in all, and s the left sum less w times the mean,
            // the squared error falls by ‖s‖² · W / (w · (W − w)).
            let mut squares = [0.0f32; LANES];
            for g in 1..G {
                let centred: Lanes = from_fn(|l| sums[g][l] - sums[0][l] * means[g]);
                squares = from_fn(|l| squares[l] + centred[l] * centred[l]);
            }
            let sizes: Lanes = from_fn(|l| sums[0][l] * (totals[0] - sums[0][l]));
            let gains: Lanes =
                from_fn(|l| if sizes[l] > 0.0 { squares[l] * totals[0] / sizes[l] } else { 0.0 });
            // Few rows often split alike on many features, so random low bits settle near ties.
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

    #[inline(always)]
    fn ranges(&self, rows: &[u32], block: usize) -> (Lanes, Lanes) {
        let (mut low, mut high) = ([f32::INFINITY; LANES], [f32::NEG_INFINITY; LANES]);
        for &row in rows {
            let x = &self.features[row as usize * self.n_blocks + block];
            low = from_fn(|l| if x[l] < low[l] { x[l] } else { low[l] });
            high = from_fn(|l| if x[l] > high[l] { x[l] } else { high[l] });
        }
        (low, high)
    }

    /// Adds each row's guide to the sums of the lanes in which it goes left.
    #[inline(always)]
    fn add_left(
        &self,
        mut sums: [Lanes; G],
        rows: &[u32],
        block: usize,
        thresholds: Lanes,
    ) -> [Lanes; G] {
        for &row in rows {
            let x = &self.features[row as usize * self.n_blocks + block];
            let goes_left: Lanes = from_fn(|l| if x[l] <= thresholds[l] { 1.0 } else { 0.0 });
            for (sum, &value) in sums.iter_mut().zip(&self.guides[row as usize]) {
                *sum = from_fn(|l| sum[l] + goes_left[l] * value);
            }
        }
        sums
    }
}
