//! A row in which a tie stands for all the orders that agree with it.
//!
//! The row's probability is the product, over its groups but the last, of the chance that the group
//! is drawn before all that follows. Let L be the log worth of what follows. That chance depends
//! only on the differences sᵢ − L, so if its logarithm has the derivatives gᵢ by its own scores, it
//! has −Σgᵢ by L, which we call its *pull*. By the chain rule, each later entry gets that pull in
//! proportion to its share of exp(L). One pass from the back finds every L, and one from the front
//! hands the pulls on, in O(K).

use super::row::{Row, duel, log_add};
use super::tied_group::TiedGroup;
use crate::memory::refill;
use crate::{Result, Runner};

#[derive(Default)]
pub(super) struct AnyOrder {
    /// Each entry's share of the worth from its own group on.
    shares: Vec<f64>,
    /// For each group, the share of that worth which lies behind it.
    behind: Vec<f64>,
    tied: TiedGroup,
}

impl AnyOrder {
    #[inline(always)]
    pub(super) fn evaluate(&mut self, row: &mut Row, runner: &Runner) -> Result<f64> {
        let Row { scores, bounds, derivatives } = row;
        let n_groups = bounds.len() - 1;
        if n_groups < 2 {
            return Ok(0.0);
        }
        refill(&mut self.shares, scores.len(), 1.0)?;
        refill(&mut self.behind, n_groups, 0.0)?;
        let mut total = 0.0;
        let mut log_rest = f64::NEG_INFINITY;
        for group in (0..n_groups).rev() {
            runner.check_at(group)?;
            let span = bounds[group]..bounds[group + 1];
            let is_last = group + 1 == n_groups;
            if span.len() == 1 && is_last {
                log_rest = scores[span.start];
            } else if span.len() == 1 {
                let won = duel(scores[span.start] - log_rest);
                total += won.log_chance;
                log_rest = scores[span.start] - won.log_chance;
                (self.shares[span.start], self.behind[group]) = (won.chance, won.against);
                derivatives[span.start] = [won.against, won.chance * won.against];
            } else {
                let own = &scores[span.clone()];
                let shares = &mut self.shares[span.clone()];
                if !is_last {
                    total += self.tied.evaluate(own, log_rest, &mut derivatives[span], runner)?;
                }
                let highest = own.iter().fold(f64::MIN, |a, &b| a.max(b));
                shares.iter_mut().zip(own).for_each(|(share, s)| *share = (s - highest).exp());
                let log_all = log_add(highest + shares.iter().sum::<f64>().ln(), log_rest);
                let scale = (highest - log_all).exp();
                shares.iter_mut().for_each(|share| *share *= scale);
                (self.behind[group], log_rest) = ((log_rest - log_all).exp(), log_all);
            }
        }

        // A single entry drawn from a set in which another has the share p adds p(1 − p) to that
        // one's curvature. `pull` sums the p, and `squares` the p², for the whole rest of the row.
        let mut pull = 0.0;
        let mut squares = 0.0;
        for (span, behind) in bounds.windows(2).zip(&self.behind) {
            let mut next_pull = pull * behind;
            let mut next_squares = squares * behind * behind;
            for (derivative, &share) in
                derivatives[span[0]..span[1]].iter_mut().zip(&self.shares[span[0]..])
            {
                let [own, curvature] = *derivative;
                let pulled = share * (pull - squares * share);
                *derivative = [own - pull * share, curvature + pulled.max(0.0)];
                next_pull += own;
                next_squares += own * own;
            }
            pull = next_pull;
            squares = next_squares;
        }
        Ok(total)
    }
}
