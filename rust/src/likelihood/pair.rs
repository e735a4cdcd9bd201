//! The closed form for a row of two entries, with or without Davidson's draws.
//!
//! With the lead d and x = exp(−|d|/2), the favourite wins, draws and loses in the ratio
//! 1 : δx : x². The first entry's share of the match is 1, ½ or 0. Its gradient is that share less
//! its expectation, and its curvature the share's variance.

use super::Ties;

/// The weight δ of a draw. It is 0 where a tie only means that the order is unknown.
#[derive(Clone, Copy)]
pub(super) struct Draws {
    weight: f64,
    log_weight: f64,
}

pub(super) struct Pair {
    pub value: f64,
    /// The first entry's gradient and curvature. The second's gradient has the other sign.
    pub first: [f64; 2],
    /// Those of ln δ.
    pub tie: [f64; 2],
}

/// Beyond this, exp(ln δ) could overflow in sums, so the general path takes over.
const LARGEST_LOG_WEIGHT: f64 = 200.0;

impl Draws {
    /// `None` unless a pair is the only size of tie that the model has.
    pub(super) fn of(ties: Ties) -> Option<Self> {
        match ties {
            Ties::AnyOrder => Some(Self { weight: 0.0, log_weight: f64::NEG_INFINITY }),
            Ties::Davidson { sizes: [2], log_weights: &[log_weight] }
                if log_weight.abs() < LARGEST_LOG_WEIGHT =>
            {
                Some(Self { weight: log_weight.exp(), log_weight })
            }
            Ties::Davidson { .. } => None,
        }
    }

    /// The first entry, which leads by `lead`, has won unless the match `is_drawn`.
    #[inline(always)]
    pub(super) fn evaluate(self, lead: f64, is_drawn: bool) -> Pair {
        if is_drawn && self.weight == 0.0 {
            return Pair { value: 0.0, first: [0.0; 2], tie: [0.0; 2] };
        }
        let x = (-0.5 * lead.abs()).exp();
        let others = x * (x + self.weight);
        let inverse = 1.0 / (1.0 + others);
        let log_total = super::row::ln_1p(others);
        // Indexed, since a branch on the favourite or on the outcome would often be mispredicted.
        let chances = [inverse, x * x * inverse];
        let is_behind = usize::from(lead < 0.0);
        let win = chances[is_behind];
        let loss = chances[1 - is_behind];
        let draw = self.weight * x * inverse;
        let outcome = usize::from(is_drawn);
        let numerators = [0.5 * (lead - lead.abs()), self.log_weight - 0.5 * lead.abs()];
        Pair {
            value: numerators[outcome] - log_total,
            first: [
                [loss + 0.5 * draw, 0.5 * (loss - win)][outcome],
                win * loss + 0.25 * draw * (win + loss),
            ],
            tie: [[-draw, win + loss][outcome], draw * (win + loss)],
        }
    }
}
