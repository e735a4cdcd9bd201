//! Turns the discordant pairs of full rankings into a statistic. With few items this is much of the
//! work.

use super::statistic::{Statistic, Sums};
use crate::inversions::PairCounts;
use crate::kernel::gram::Tile;
use crate::memory::collected;
use crate::ranking::n_pairs;
use crate::{Ranking, Result};

pub(super) enum OfDiscordant {
    /// (P − 2 · count) / P, computed without a slow division by splitting 1/P into two parts.
    ///
    /// The first part has 24 bits, so its product is exact, and the sum has a relative error of at
    /// most 2⁻⁷⁶ before it is rounded. A fraction over P < 2²⁰ is at a relative distance of at
    /// least 2⁻⁷⁴ from any midpoint between two `f64` values, so the sum rounds just as the
    /// quotient does.
    Tau {
        pairs: i32,
        reciprocal: [f64; 2],
    },
    Table(Vec<f64>),
    Formula {
        statistic: Statistic,
        pairs: u64,
        divisor: f64,
    },
}

impl OfDiscordant {
    pub(super) fn new(statistic: Statistic, n_items: usize, tile: &Tile<Ranking>) -> Result<Self> {
        let pairs = n_pairs(n_items);
        let divisor = tile.options.divisor;
        let is_tau =
            matches!(statistic, Statistic::Kernel { normalize: true, .. } | Statistic::TauB);
        Ok(if is_tau && divisor == 1.0 && pairs < 1 << 20 {
            let all = pairs as f64;
            let high = f64::from(1.0 / pairs as f32);
            Self::Tau { pairs: pairs as i32, reciprocal: [high, (1.0 - high * all) / all] }
        } else if (pairs as usize) < tile.x.len() * tile.y.len() / 2 {
            Self::Table(collected(
                (0..pairs as u32 + 1).map(|count| value(statistic, pairs, count) / divisor),
            )?)
        } else {
            Self::Formula { statistic, pairs, divisor }
        })
    }

    #[inline(always)]
    pub(super) fn write(&self, counts: impl Iterator<Item = u32>, out: &mut [f64]) {
        let cells = out.iter_mut().zip(counts);
        match *self {
            Self::Tau { pairs, reciprocal: [high, low] } => {
                for (slot, count) in cells {
                    let agreement = f64::from(pairs - 2 * count as i32);
                    *slot = agreement * high + agreement * low;
                }
            }
            Self::Table(ref table) => cells.for_each(|(slot, count)| *slot = table[count as usize]),
            Self::Formula { statistic, pairs, divisor } => {
                cells.for_each(|(slot, count)| *slot = value(statistic, pairs, count) / divisor)
            }
        }
    }
}

fn value(statistic: Statistic, pairs: u64, discordant: u32) -> f64 {
    statistic
        .value(Sums::new(PairCounts::of_full(pairs, discordant.into()), 2 * pairs), pairs as f64)
}
