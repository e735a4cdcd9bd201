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

use crate::memory::refill;
use crate::{Result, Runner};

/// Nodes below exp(−this) of the highest add less than 1e-13 together.
const DEPTH: f64 = 32.0;
/// Beyond ±this in ln r, a factor is 1 or t·r to machine precision.
const WIDEST: f64 = 100.0;

#[derive(Default)]
pub(super) struct TiedGroup {
    ratios: Vec<f64>,
    at_node: Vec<f64>,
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
