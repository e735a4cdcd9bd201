//! The embeddings of Korba, Garcia and d'Alché-Buc (2018), and the weak-order embedding.
//!
//! A ranking with ties or unranked items embeds as the mean over the full rankings that agree with
//! it, in closed form, except where a variant says otherwise.

mod hamming;
mod lehmer;
mod pairwise;

pub use lehmer::decode_lehmer;
pub use pairwise::pairwise_preferences;

use crate::ranking::n_pairs;
use crate::{Batch, Result, Runner};

#[derive(Clone, Copy, Debug)]
pub enum Embedding {
    /// sign(σ(j) − σ(i)) for i < j. Without `interleave`, a pair with an unranked item is 0.
    Kemeny { interleave: bool },
    /// 1\[σ(i) = p\], item-major.
    Hamming,
    /// For each j, the number of i < j behind it; a tied i counts `tie_weight`.
    Lehmer { tie_weight: f64 },
    /// For i ≠ j, +1 if σ(i) ≤ σ(j) and −1 if not; 0 if either is unranked.
    WeakOrder,
}

impl Embedding {
    pub fn width(self, k: usize) -> usize {
        match self {
            Self::Kemeny { .. } => n_pairs(k) as usize,
            Self::Hamming => k * k,
            Self::Lehmer { .. } => k,
            Self::WeakOrder => k * (k - 1),
        }
    }

    pub fn embed(self, batch: &Batch, out: &mut [f64], runner: &Runner) -> Result<()> {
        let width = self.width(batch.n_items());
        batch.map_rows(out, width, runner, |scratch, ranking, out| {
            let (reals, tree) = scratch;
            match self {
                Self::Kemeny { interleave } => {
                    pairwise::kemeny(ranking, interleave, reals, out, runner)
                }
                Self::Hamming => hamming::embed(ranking, reals, out, runner),
                Self::Lehmer { tie_weight } => {
                    lehmer::embed(ranking, tie_weight, reals, tree, out, runner)
                }
                Self::WeakOrder => pairwise::weak_order(ranking, out, runner),
            }
        })
    }
}
