//! A row in which a tie is an outcome (Davidson 1970; Turner, van Etten, Firth and Kosmidis 2020).
//!
//! From the entries that are left, a set S of size d is drawn with the weight δ_d · Π wᵢ^(1/d). The
//! sum over the sets of one size is the elementary symmetric polynomial e_d of the xᵢ = wᵢ^(1/d).
//! With E(t, c) for e_c of the entries from t on, E(t, c) = E(t+1, c) + x_t · E(t+1, c−1), so one
//! table serves every stage. The second term's share is the chance that entry t is among c that are
//! drawn from there on. The gradient is the observed less the expected count, and the expectation
//! is propagated through that same table.

use super::row::{Row, log_add};
use crate::memory::{refill, tabulate};
use crate::{Result, Runner};

#[derive(Default)]
pub(super) struct Davidson {
    /// For each size d, ln E(t, c) at t · (d + 1) + c.
    tables: Vec<Vec<f64>>,
    /// For each stage, the log of the total weight of all sets.
    log_totals: Vec<f64>,
    /// The expected number of draws that still need c entries, for each c.
    needing: Vec<f64>,
    /// For size 1, and then for each other size.
    size_derivatives: Vec<[f64; 2]>,
}

impl Davidson {
    pub(super) fn tie_derivatives(&self) -> &[[f64; 2]] {
        &self.size_derivatives[1..]
    }

    pub(super) fn evaluate(
        &mut self,
        row: &mut Row,
        sizes: &[i64],
        log_weights: &[f64],
        runner: &Runner,
    ) -> Result<f64> {
        let Row { scores, bounds, derivatives } = row;
        let len = scores.len();
        let starts = &bounds[..bounds.len() - 1];
        let others = sizes.iter().zip(log_weights).map(|(&size, &weight)| (size as usize, weight));
        let kinds = [(1, 0.0)].into_iter().chain(others).enumerate().filter(|(_, k)| k.0 <= len);
        self.tables.resize_with(sizes.len() + 1, Vec::new);
        refill(&mut self.size_derivatives, sizes.len() + 1, [0.0; 2])?;
        refill(&mut self.log_totals, starts.len(), f64::NEG_INFINITY)?;

        for (kind, (d, log_weight)) in kinds.clone() {
            let table = &mut self.tables[kind];
            let width = d + 1;
            let empty = |at: usize| if at.is_multiple_of(width) { 0.0 } else { f64::NEG_INFINITY };
            tabulate(table, (len + 1) * width, empty, runner)?;
            for t in (0..len).rev() {
                runner.check_row(t, width)?;
                for at in t * width + 1..=t * width + d.min(len - t) {
                    table[at] = log_add(table[at + width], scores[t] / d as f64 + table[at + d]);
                }
            }
            for (total, start) in self.log_totals.iter_mut().zip(starts) {
                *total = log_add(*total, log_weight + table[start * width + d]);
            }
        }

        let mut total = -self.log_totals.iter().sum::<f64>();
        for span in bounds.windows(2) {
            let size = span[1] - span[0];
            let Some((kind, (_, log_weight))) = kinds.clone().find(|(_, k)| k.0 == size) else {
                return Ok(f64::NEG_INFINITY);
            };
            total += log_weight + scores[span[0]..span[1]].iter().sum::<f64>() / size as f64;
            self.size_derivatives[kind][0] += 1.0;
            derivatives[span[0]..span[1]].fill([1.0 / size as f64, 0.0]);
        }

        for (kind, (d, log_weight)) in kinds {
            let table = &self.tables[kind];
            let width = d + 1;
            refill(&mut self.needing, width, 0.0)?;
            let mut stages = starts.iter().zip(&self.log_totals).peekable();
            for t in 0..len {
                runner.check_row(t, width)?;
                if let Some((_, log_total)) = stages.next_if(|(start, _)| **start == t) {
                    let chance = (log_weight + table[t * width + d] - log_total).exp();
                    self.needing[d] += chance;
                    self.size_derivatives[kind][0] -= chance;
                    self.size_derivatives[kind][1] += chance * (1.0 - chance);
                }
                for c in 1..=d.min(len - t) {
                    let at = t * width + c;
                    let share = (scores[t] / d as f64 + table[at + d] - table[at]).exp();
                    let taken = self.needing[c] * share;
                    self.needing[c] -= taken;
                    self.needing[c - 1] += taken;
                    derivatives[t][0] -= taken / d as f64;
                }
            }
        }
        // An approximation that is exact on average for two items, where the curvature is half the
        // mean absolute gradient.
        derivatives.iter_mut().for_each(|derivative| derivative[1] = 0.5 * derivative[0].abs());
        Ok(total)
    }
}
