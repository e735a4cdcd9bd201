//! A fast path for rows without ties, which most large data sets consist of.
//!
//! If the scores are close enough for their worths not to overflow, a row needs no exponential, and
//! many rows can share one logarithm.

use super::row::add;
use crate::memory::{refill, tabulated};
use crate::{Result, Runner};

/// With scores this far apart at most, no chance is so small that its square underflows.
const WIDEST: f64 = 200.0;
/// A product of chances moves into the sum of logarithms when it gets this small.
const TINY: f64 = 1e-200;

/// Each item's worth, unless the scores are too far apart.
pub(super) fn worths(scores: &[f64], runner: &Runner) -> Result<Option<Vec<f64>>> {
    let (low, high) = scores.iter().fold((f64::MAX, f64::MIN), |(a, b), &s| (a.min(s), b.max(s)));
    let worth = |item: usize| (scores[item] - high).exp();
    (high - low < WIDEST).then(|| tabulated(scores.len(), worth, runner)).transpose()
}

/// Σ weight · ln(chance), with one logarithm for a run of equal weights.
pub(super) struct LogSum {
    sum: f64,
    product: f64,
    weight: f64,
}

impl LogSum {
    pub(super) fn new() -> Self {
        Self { sum: 0.0, product: 1.0, weight: 1.0 }
    }

    #[inline(always)]
    fn add(&mut self, weight: f64, chance: f64, against: f64) {
        // A probability this near 1 has lost most of its digits, which a huge weight would magnify.
        if against < 1e-4 {
            self.sum -= weight * against * (1.0 + against * (0.5 + against / 3.0));
            return;
        }
        if weight != self.weight || self.product < TINY {
            *self = Self { sum: self.total(), product: 1.0, weight };
        }
        self.product *= chance;
    }

    #[inline(always)]
    pub(super) fn total(&self) -> f64 {
        self.sum + self.weight * self.product.ln()
    }
}

/// [`add_row`] for rows that are each a winner and a loser. Returns their weighted total.
pub(super) fn add_matches(
    matches: &[[u32; 2]],
    weights: &[f64],
    worths: &[f64],
    sums: &mut [[f64; 2]],
) -> f64 {
    let mut value = LogSum::new();
    for (pair, &weight) in matches.iter().zip(weights) {
        let [winner, loser] = pair.map(|item| item as usize);
        let inverse = 1.0 / (worths[winner] + worths[loser]);
        let chance = worths[winner] * inverse;
        let against = worths[loser] * inverse;
        value.add(weight, chance, against);
        add(&mut sums[winner], weight, [against, chance * against]);
        add(&mut sums[loser], weight, [-against, chance * against]);
    }
    value.total()
}

/// An entry with the worth w has the chance w/W at each stage up to its own, W being the worth
/// that is left. Its gradient is 1 − Σ w/W, and its curvature Σ w/W − Σ (w/W)².
#[inline(always)]
pub(super) fn add_row(
    items: &[u32],
    weight: f64,
    worths: &[f64],
    behind: &mut Vec<f64>,
    sums: &mut [[f64; 2]],
    value: &mut LogSum,
) -> Result<()> {
    if behind.len() < items.len() {
        refill(behind, items.len(), 0.0)?;
    }
    let mut left = 0.0;
    for (slot, &item) in behind.iter_mut().zip(items).rev() {
        (*slot, left) = (left, left + worths[item as usize]);
    }
    let mut inverses = 0.0;
    let mut squares = 0.0;
    for (behind, &item) in behind.iter().zip(items) {
        let worth = worths[item as usize];
        let inverse = 1.0 / (worth + behind);
        let chance = worth * inverse;
        let against = behind * inverse;
        value.add(weight, chance, against);
        let curvature = chance * against + (worth * (inverses - worth * squares)).max(0.0);
        add(&mut sums[item as usize], weight, [against - worth * inverses, curvature]);
        inverses += inverse;
        squares += inverse * inverse;
    }
    Ok(())
}
