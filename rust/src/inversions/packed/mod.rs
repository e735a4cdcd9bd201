//! Classifies the pairs of items of many short rankings, as packed bits.
//!
//! The one primitive counts the bits in which two sets A and B of pairs differ, and then
//! |A ∩ B| = (|A| + |B| − differences) / 2. Every count is such an intersection:
//!
//! | count                   | the sets of x and y                        |
//! |-------------------------|--------------------------------------------|
//! | concordant              | ahead and ahead, plus behind and behind    |
//! | concordant + discordant | strict and strict                          |
//! | strict in x, known to y | strict and known                           |
//! | items in common         | ranked and ranked                          |
//!
//! Each set costs a pass. Without ties, strict is known, and the middle two follow from the last.

mod bits;
mod product;
mod stream;

pub(crate) use stream::{MAX_SHORT_ITEMS, stream_discordant};

use crate::ranking::n_pairs;
use crate::simd::Backend;
use crate::{Ranking, Result, Runner};
use bits::Relation::{self, Ahead, AheadInFull, Behind, Known, Ranked, Strict};
use product::{Differences, Panels};

/// The most items, so that a place fits 16 bits and twice a count 31.
pub(crate) const MAX_PACKED_ITEMS: usize = i16::MAX as usize;

/// The counts that cost passes of their own. Those that are not wanted are left undefined.
#[derive(Clone, Copy)]
pub(crate) struct Wanted {
    pub discordant: bool,
    /// The pairs that both rank, and how many of those each orders strictly.
    pub common: bool,
}

impl Wanted {
    /// Passes over all pairs of items, for rankings that are not full.
    pub(crate) fn n_passes(self, has_ties: bool, has_gaps: bool) -> usize {
        2 + usize::from(has_ties && self.discordant)
            + 2 * usize::from(has_ties && has_gaps && self.common)
    }
}

/// The discordant pairs of full rankings. Without `y`, it is `x`, and only the upper triangle holds.
pub(crate) fn discordant_in_full(
    x: &[Ranking],
    y: Option<&[Ranking]>,
    backend: Backend,
    runner: &Runner,
) -> Result<Differences> {
    Panels::new(x, y)?.differences(&[[AheadInFull; 2]], backend, runner)
}

/// A bit for each pair of items of a full ranking, which must have 64 pairs at most.
pub(crate) fn as_word(ranking: &Ranking) -> u64 {
    let mut word = 0;
    for (item, place) in ranking.places.iter().enumerate() {
        for earlier in &ranking.places[..item] {
            word = 2 * word + u64::from(earlier < place);
        }
    }
    word
}

/// One ranking's counts against many: the fields of [`super::PairCounts`], each as an array.
#[derive(Default)]
pub(crate) struct RowCounts {
    pub pairs: Vec<u32>,
    pub concordant: Vec<u32>,
    pub discordant: Vec<u32>,
    pub strict_x: Vec<u32>,
    pub strict_y: Vec<u32>,
}

/// The sizes of a ranking's sets.
#[derive(Clone, Copy)]
struct Sizes {
    strict: u32,
    ranked: u32,
}

impl Sizes {
    fn of(ranking: &Ranking) -> Self {
        Self { strict: ranking.strict_pairs as u32, ranked: ranking.order.len() as u32 }
    }
}

#[inline(always)]
fn pairs_among(n_items: u32) -> u32 {
    n_items.wrapping_mul(n_items.wrapping_sub(1)) / 2
}

/// The counts between two sets of rankings with ties or unranked items.
pub(crate) struct PackedCounts {
    x: Vec<Sizes>,
    y: Vec<Sizes>,
    all_pairs: u32,
    signs: Differences,
    strict: Option<Differences>,
    ranked: Option<Differences>,
    /// Strict against known, and known against strict.
    mixed: Option<[Differences; 2]>,
}

impl PackedCounts {
    /// Without `y`, it is `x`, and only the upper triangle holds.
    pub(crate) fn new(
        x: &[Ranking],
        y: Option<&[Ranking]>,
        wanted: Wanted,
        backend: Backend,
        runner: &Runner,
    ) -> Result<Self> {
        let panels = Panels::new(x, y)?;
        let y = y.unwrap_or(x);
        let has_ties = x.iter().chain(y).any(Ranking::has_ties);
        let has_gaps = !x.iter().chain(y).all(Ranking::is_complete);
        let pass = |is_needed: bool, relations: [Relation; 2]| {
            is_needed.then(|| panels.differences(&[relations], backend, runner)).transpose()
        };
        let is_mixed = has_ties && has_gaps && wanted.common;
        Ok(Self {
            x: x.iter().map(Sizes::of).collect(),
            y: y.iter().map(Sizes::of).collect(),
            all_pairs: n_pairs(x[0].n_items()) as u32,
            signs: panels.differences(&[[Ahead; 2], [Behind; 2]], backend, runner)?,
            strict: pass(has_ties && wanted.discordant, [Strict; 2])?,
            ranked: pass(has_gaps, [Ranked; 2])?,
            mixed: pass(is_mixed, [Strict, Known])?
                .zip(pass(is_mixed, [Known, Strict])?)
                .map(Into::into),
        })
    }

    /// The counts of one ranking of `x` against those of `y` from `first` on.
    #[inline(always)]
    pub(crate) fn load(&self, row: usize, first: usize, out: &mut RowCounts) {
        let x = self.x[row];
        let ys = &self.y[first..];
        let RowCounts { pairs, concordant, discordant, strict_x, strict_y } = out;
        for counts in [&mut *pairs, concordant, discordant, strict_x, strict_y] {
            counts.resize(ys.len(), self.all_pairs);
        }
        let of = |differences| (ys, &Differences::row(differences, row)[first..]);
        intersect(concordant, of(&self.signs), |y| x.strict + y.strict);
        if let Some(ranked) = &self.ranked {
            intersect(pairs, of(ranked), |y| x.ranked + y.ranked);
            pairs.iter_mut().for_each(|common| *common = pairs_among(*common));
        }
        match &self.strict {
            Some(strict) => intersect(discordant, of(strict), |y| x.strict + y.strict),
            None => discordant.copy_from_slice(pairs),
        }
        discordant.iter_mut().zip(&*concordant).for_each(|(both, alike)| *both -= alike);
        if let Some([forward, backward]) = &self.mixed {
            intersect(strict_x, of(forward), |y| x.strict + pairs_among(y.ranked));
            intersect(strict_y, of(backward), |y| pairs_among(x.ranked) + y.strict);
        } else if self.ranked.is_some() {
            strict_x.copy_from_slice(pairs);
            strict_y.copy_from_slice(pairs);
        } else {
            strict_x.fill(x.strict);
            strict_y.iter_mut().zip(ys).for_each(|(count, y)| *count = y.strict);
        }
    }
}

#[inline(always)]
fn intersect(out: &mut [u32], (ys, differences): (&[Sizes], &[u32]), sizes: impl Fn(Sizes) -> u32) {
    for ((both, &y), differing) in out.iter_mut().zip(ys).zip(differences) {
        *both = (sizes(y) - differing) / 2;
    }
}
