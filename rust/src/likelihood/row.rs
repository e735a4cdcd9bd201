//! One row's scores and derivatives, and the logistic choice between two worths.

use crate::Result;
use crate::memory::{refill, reserve};

#[derive(Default)]
pub(super) struct Row {
    /// Best first.
    pub scores: Vec<f64>,
    /// Where each group of tied entries starts, and where the last ends.
    pub bounds: Vec<usize>,
    /// The gradient and the curvature of each entry.
    pub derivatives: Vec<[f64; 2]>,
}

impl Row {
    #[inline(always)]
    pub(super) fn load(&mut self, scores: impl Iterator<Item = f64>, places: &[u32]) -> Result<()> {
        let len = places.len();
        self.scores.clear();
        self.bounds.clear();
        reserve(&mut self.scores, len + 1)?;
        reserve(&mut self.bounds, len + 2)?;
        self.scores.extend(scores);
        self.bounds.extend((0..len).filter(|&at| at == 0 || places[at] != places[at - 1]));
        self.bounds.push(len);
        refill(&mut self.derivatives, len, [0.0; 2])
    }

    /// Adds an entry behind all the others.
    pub(super) fn push(&mut self, score: f64) {
        self.scores.push(score);
        self.bounds.push(self.scores.len());
        self.derivatives.push([0.0; 2]);
    }
}

/// The chance that one worth is drawn before another, its complement, and its logarithm.
pub(super) struct Duel {
    pub chance: f64,
    pub against: f64,
    pub log_chance: f64,
}

/// `lead` is the logarithm of the first worth over the second.
#[inline(always)]
pub(super) fn duel(lead: f64) -> Duel {
    let odds = (-lead.abs()).exp();
    let likelier = 1.0 / (1.0 + odds);
    let log_sum = ln_1p(odds);
    // Indexed, since a branch on who is favoured would often be mispredicted.
    let both = [likelier, odds * likelier];
    let is_behind = usize::from(lead < 0.0);
    Duel {
        chance: both[is_behind],
        against: both[1 - is_behind],
        log_chance: 0.5 * (lead - lead.abs()) - log_sum,
    }
}

/// ln(1 + x) for x ≥ 0, in half the time of the standard library's.
#[inline(always)]
pub(super) fn ln_1p(x: f64) -> f64 {
    if x < 1e-4 { x * (1.0 - x * (0.5 - x / 3.0)) } else { (1.0 + x).ln() }
}

/// ln(exp a + exp b). One of them may be −∞.
#[inline(always)]
pub(super) fn log_add(a: f64, b: f64) -> f64 {
    let (high, low) = if a > b { (a, b) } else { (b, a) };
    if low == f64::NEG_INFINITY { high } else { high - duel(high - low).log_chance }
}

/// Adds a weighted gradient and curvature.
#[inline(always)]
pub(super) fn add(total: &mut [f64; 2], weight: f64, derivative: [f64; 2]) {
    *total = [total[0] + weight * derivative[0], total[1] + weight * derivative[1]];
}
