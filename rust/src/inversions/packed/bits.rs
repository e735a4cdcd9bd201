//! Turns a panel of rankings into bits, one for each pair of items.

use std::ops::Range;

use crate::ranking::UNRANKED;
use crate::simd::PANEL;

/// This is −1, so no item compares as ahead of it. The reverse comparison needs an explicit mask.
const ABSENT: i16 = UNRANKED as i16;
/// Pairs are visited in strips of this many second items, which then stay in cache.
const STRIP: usize = 64;

/// The place of one item in each ranking of a panel.
pub(super) type Places = [i16; PANEL];

/// What the bit of a pair of items i < j says.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Relation {
    /// i is ahead of j, in rankings known to be full.
    AheadInFull,
    Ahead,
    Behind,
    /// i is ahead of j or behind it.
    Strict,
    /// Both are ranked.
    Known,
    /// One item is ranked: there is a bit for each item, and not for each pair.
    Ranked,
}

/// One first item against consecutive second items, within one 16-bit half of a word.
pub(super) struct Run {
    first: usize,
    seconds: Range<usize>,
    pub ends_half: bool,
}

/// Every bit of a relation once, in runs.
pub(super) fn runs(relation: Relation, n_items: usize) -> impl Iterator<Item = Run> {
    let n_single = if relation == Relation::Ranked { n_items } else { 0 };
    let pairs = (n_single..n_items).step_by(STRIP).flat_map(move |start| {
        let end = (start + STRIP).min(n_items);
        (0..end - 1).map(move |first| (first, start.max(first + 1)..end))
    });
    let mut lines = (n_single > 0).then_some((0, 0..n_single)).into_iter().chain(pairs).peekable();
    let mut first = 0;
    let mut rest = 0..0;
    let mut room = 16;
    std::iter::from_fn(move || {
        if rest.is_empty() {
            (first, rest) = lines.next()?;
        }
        let seconds = rest.start..rest.end.min(rest.start + room);
        rest.start = seconds.end;
        let ends_half = seconds.len() == room || rest.is_empty() && lines.peek().is_none();
        room = if ends_half { 16 } else { room - seconds.len() };
        Some(Run { first, seconds, ends_half })
    })
}

/// Writes the next of `halves` at each run that ends one.
#[inline(always)]
pub(super) fn pack(
    relation: Relation,
    panel: &[Places],
    runs: &[Run],
    halves: &mut [[u16; PANEL]],
) {
    let ahead = |a: i16, b: i16| (a < b) & (a != ABSENT);
    match relation {
        Relation::AheadInFull => pack_with(|a, b| a < b, panel, runs, halves),
        Relation::Ahead => pack_with(ahead, panel, runs, halves),
        Relation::Behind => pack_with(|a, b| ahead(b, a), panel, runs, halves),
        Relation::Strict => pack_with(|a, b| ahead(a, b) | ahead(b, a), panel, runs, halves),
        Relation::Known => pack_with(|a, b| (a != ABSENT) & (b != ABSENT), panel, runs, halves),
        Relation::Ranked => pack_with(|_, b| b != ABSENT, panel, runs, halves),
    }
}

#[inline(always)]
fn pack_with(
    holds: impl Fn(i16, i16) -> bool,
    panel: &[Places],
    runs: &[Run],
    halves: &mut [[u16; PANEL]],
) {
    // Shift a separate mask, since shifting `bits` would make each step depend on the last.
    let mut bits = [0u16; PANEL];
    let mut next_bit = [1u16; PANEL];
    let mut half = 0;
    for run in runs {
        let first = panel[run.first];
        for second in &panel[run.seconds.clone()] {
            for lane in 0..PANEL {
                bits[lane] += if holds(first[lane], second[lane]) { next_bit[lane] } else { 0 };
                next_bit[lane] <<= 1;
            }
        }
        if run.ends_half {
            halves[half] = bits;
            bits = [0; PANEL];
            next_bit = [1; PANEL];
            half += 1;
        }
    }
}
