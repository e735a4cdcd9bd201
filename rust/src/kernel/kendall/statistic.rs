//! The statistics, as functions of the counts.

use crate::inversions::PairCounts;
use crate::inversions::packed::Wanted;

/// φ is the Kemeny embedding and P the number of pairs of items.
#[derive(Clone, Copy, Debug)]
pub enum Statistic {
    /// ⟨φ, φ′⟩/P if normalised, or else (⟨φ, φ′⟩ + P)/2. A pair with an unranked item is 0, or
    /// with `interleave` its mean over the places that the item could take.
    Kernel { normalize: bool, interleave: bool },
    /// exp(−gamma · ½‖φ − φ′‖₁).
    Mallows { gamma: f64 },
    /// Discordant pairs, plus half of those tied on one side, over the items that both rank.
    Distance { normalize: bool },
    /// τ_b over the items that both rank.
    TauB,
}

/// The counts of two rankings as reals, in which they are exact.
#[derive(Clone, Copy)]
pub(super) struct Sums {
    /// The pairs that both rank, and how many of those each orders strictly.
    pub common: f64,
    pub strict_common: [f64; 2],
    /// The strict pairs of the two together, common or not.
    pub strict: f64,
    pub concordant: f64,
    /// ⟨φ, φ′⟩: concordant less discordant.
    pub agreement: f64,
}

impl Sums {
    #[inline(always)]
    pub(super) fn new(counts: PairCounts, strict: u64) -> Self {
        let real = |count: u64| count as i64 as f64;
        Self {
            common: real(counts.pairs),
            strict_common: [real(counts.strict_x), real(counts.strict_y)],
            strict: real(strict),
            concordant: real(counts.concordant),
            agreement: real(counts.concordant) - real(counts.discordant),
        }
    }
}

impl Statistic {
    /// A pair that is strict in one ranking alone adds ½ to the distance, a discordant pair 1, and
    /// a concordant pair 0. So the distance is half the strict pairs of both, less the concordant.
    #[inline(always)]
    pub(super) fn value(self, sums: Sums, all_pairs: f64) -> f64 {
        let Sums { common, strict_common: [strict_x, strict_y], strict, concordant, agreement } =
            sums;
        match self {
            Self::Kernel { normalize: true, .. } => agreement / all_pairs,
            Self::Kernel { .. } => 0.5 * (agreement + all_pairs),
            Self::Mallows { gamma } => (-gamma * (0.5 * strict - concordant)).exp(),
            Self::Distance { normalize } => {
                (0.5 * (strict_x + strict_y) - concordant) / if normalize { common } else { 1.0 }
            }
            Self::TauB => agreement / (strict_x * strict_y).sqrt(),
        }
    }

    pub(super) fn wanted(self) -> Wanted {
        Wanted {
            discordant: matches!(self, Self::Kernel { .. } | Self::TauB),
            common: matches!(self, Self::Distance { .. } | Self::TauB),
        }
    }

    pub(super) fn interleaves(self) -> bool {
        matches!(self, Self::Kernel { interleave: true, .. })
    }
}
