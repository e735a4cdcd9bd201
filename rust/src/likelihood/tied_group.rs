//! The chance that a group is drawn, in any order, before items of total worth W.
//!
//! Drawing by worth is a race of exponential clocks whose rates are the worths. The first of the
//! later items rings at a time t/W with t ~ Exp(1), and all of the group must ring before it:
//!
//! P = ∫ Πᵢ (1 − exp(−t·rᵢ)) · exp(−t) dt, where rᵢ = wᵢ/W.
//!
//! In u = ln t the integrand is smooth and log-concave, so the trapezoid rule converges very fast,
//! and a walk in either direction may stop once the integrand has become negligible. The derivative
//! of ln P by sᵢ is the mean, under the integrand, of y/(exp(y) − 1) at y = t·rᵢ.
//!
//! For a small group, such as the middle of a best–worst task, it is many times quicker to ask who
//! is drawn first: P(S) = Σᵢ rᵢ · P(S without i) / (1 + Σᵢ rᵢ), over the subsets S of the group.

use crate::memory::refill;
use crate::{Result, Runner};

/// Nodes below exp(−this) of the highest add less than 1e-13 together.
const DEPTH: f64 = 32.0;
/// Beyond ±this in ln r, a factor is 1 or t·r to machine precision.
const WIDEST: f64 = 100.0;
/// The largest group that goes by its subsets. A product of this many ratios cannot underflow.
const MOST_BY_SUBSETS: usize = 6;

#[derive(Clone, Copy, Default)]
struct Subset {
    /// 1 + Σ rᵢ.
    worth: f64,
    chance: f64,
    /// The derivative of ln P of the whole group by `chance`.
    influence: f64,
}

#[derive(Default)]
pub(super) struct TiedGroup {
    ratios: Vec<f64>,
    at_node: Vec<f64>,
    subsets: Vec<Subset>,
}

impl TiedGroup {
    /// Returns ln P, and sets `derivatives`, which must be zero.
    pub(super) fn evaluate(
        &mut self,
        scores: &[f64],
        log_rest: f64,
        derivatives: &mut [[f64; 2]],
        runner: &Runner,
    ) -> Result<f64> {
        let size = scores.len() as f64;
        refill(&mut self.ratios, scores.len(), 0.0)?;
        refill(&mut self.at_node, scores.len(), 0.0)?;
        let mut beyond = 0.0;
        for (ratio, score) in self.ratios.iter_mut().zip(scores) {
            *ratio = (score - log_rest).clamp(-WIDEST, WIDEST).exp();
            beyond += (score - log_rest + WIDEST).min(0.0);
        }
        if scores.len() <= MOST_BY_SUBSETS {
            return Ok(beyond + self.by_subsets(derivatives)?);
        }
        // The peak is about 1/√(size + 1) wide, and lies at or before t = size + 1.
        let step = (0.6 / (size + 1.0).sqrt()).min(0.25);
        let start = (size + 1.0).ln();
        let mut highest = f64::MIN;
        let mut sum = 0.0;
        for (first, direction) in [(start, -step), (start + step, step)] {
            for node in 0.. {
                runner.check_row(node, 16 * scores.len())?;
                let height = self.log_integrand(first + direction * node as f64);
                if height.is_nan() || height < highest - DEPTH {
                    break;
                }
                let (keep, share) = match height > highest {
                    true => ((std::mem::replace(&mut highest, height) - height).exp(), 1.0),
                    false => (1.0, (height - highest).exp()),
                };
                sum = keep * sum + share;
                for ([total, _], derivative) in derivatives.iter_mut().zip(&self.at_node) {
                    *total = keep * *total + share * derivative;
                }
            }
        }
        for derivative in derivatives {
            let mean = derivative[0] / sum;
            *derivative = [mean, mean * (1.0 - mean).max(0.0)];
        }
        Ok(beyond + highest + (sum * step).ln())
    }

    /// A subset is a bit mask. One pass up finds the chances, and one down their derivatives.
    fn by_subsets(&mut self, derivatives: &mut [[f64; 2]]) -> Result<f64> {
        let Self { ratios, subsets, .. } = self;
        let whole = (1 << ratios.len()) - 1;
        let members = |set: usize| (0..ratios.len()).filter(move |i| set >> i & 1 == 1);
        refill(subsets, whole + 1, Subset { worth: 1.0, chance: 1.0, influence: 0.0 })?;
        for set in 1..=whole {
            let worth = subsets[set & (set - 1)].worth + ratios[set.trailing_zeros() as usize];
            let sum: f64 = members(set).map(|i| ratios[i] * subsets[set ^ (1 << i)].chance).sum();
            subsets[set] = Subset { worth, chance: sum / worth, influence: 0.0 };
        }
        subsets[whole].influence = 1.0 / subsets[whole].chance;
        for set in (1..=whole).rev() {
            let Subset { worth, chance, influence } = subsets[set];
            let scale = influence / worth;
            for i in members(set) {
                let rest = &mut subsets[set ^ (1 << i)];
                rest.influence += scale * ratios[i];
                derivatives[i][0] += scale * ratios[i] * (rest.chance - chance);
            }
        }
        for [slope, curvature] in derivatives {
            *curvature = (*slope * (1.0 - *slope)).max(0.0);
        }
        Ok(subsets[whole].chance.ln())
    }

    fn log_integrand(&mut self, u: f64) -> f64 {
        let t = u.exp();
        let mut log = u - t;
        let mut product = 1.0;
        for (derivative, ratio) in self.at_node.iter_mut().zip(&self.ratios) {
            let y = t * ratio;
            // `exp_m1` is slow, and needed only where 1 − exp(−y) cancels.
            let rung = if y < 1e-3 {
                y * (1.0 - y * (0.5 - y * (1.0 / 6.0 - y / 24.0)))
            } else {
                1.0 - (-y).exp()
            };
            *derivative = y * (1.0 - rung) / rung;
            product *= rung;
            if product < 1e-150 {
                (log, product) = (log + product.ln(), 1.0);
            }
        }
        log + product.ln()
    }
}
