//! Compares many rankings as bits, one for each pair of items, like a matrix product.
//!
//! Rankings lie side by side in panels, so that packing and counting are both vertical vector
//! operations. Bits are made for about a thousand pairs at a time and never stored whole: that
//! costs a few percent of a full tile, and keeps memory linear in the number of items.

use std::ops::Range;

use crate::memory::{filled, refill};
use crate::ranking::UNRANKED;
use crate::simd::{Backend, PANEL, Popcount, PopcountTask, Words};
use crate::{Ranking, Result, Runner};

/// The most items, so that a place fits 16 bits and a count 32.
pub(crate) const MAX_PACKED_ITEMS: usize = i16::MAX as usize;
const ABSENT: i16 = UNRANKED as i16;
/// Pairs are visited in strips of this many second items, which then stay in cache.
const STRIP: usize = 64;

/// The place of one item in each ranking of a panel.
type Places = [i16; PANEL];

/// What the bit of a pair of items i < j says.
#[derive(Clone, Copy)]
pub(crate) enum Relation {
    /// i is ahead of j, in rankings known to be full.
    AheadInFull,
    Ahead,
    Behind,
    /// i is ahead of j or behind it.
    Strict,
}

/// Two sets of rankings, ready to be compared.
pub(crate) struct Packed {
    x: Vec<Places>,
    /// `None` if it is `x`, in which case only the upper triangle is counted.
    y: Option<Vec<Places>>,
    /// The [`padding`] of `x` and `y`.
    paddings: [usize; 2],
    n_items: usize,
}

/// A count for each pair of rankings.
pub(crate) struct Counts {
    panels: Vec<Words>,
    panels_per_row: usize,
    paddings: [usize; 2],
}

impl Counts {
    /// The counts of one ranking of `x`.
    #[inline(always)]
    pub(crate) fn row(&self, row: usize) -> &[u32] {
        let [above, left] = self.paddings;
        &self.panels[(above + row) * self.panels_per_row..][..self.panels_per_row].as_flattened()
            [left..]
    }
}

impl Packed {
    pub(crate) fn new(x: &[Ranking], y: Option<&[Ranking]>) -> Result<Self> {
        Ok(Self {
            x: to_panels(x)?,
            y: y.map(to_panels).transpose()?,
            paddings: [padding(x), padding(y.unwrap_or(x))],
            n_items: x[0].n_items(),
        })
    }

    /// For each pair of rankings, the number of pairs of items on which they differ, summed over
    /// `relations`.
    pub(crate) fn differences(
        &self,
        relations: &[Relation],
        backend: Backend,
        runner: &Runner,
    ) -> Result<Counts> {
        let panels_per_row = self.y.as_ref().unwrap_or(&self.x).len() / self.n_items;
        let mut counts = Counts {
            panels: filled(self.x.len() / self.n_items * PANEL * panels_per_row, [0; PANEL])?,
            panels_per_row,
            paddings: self.paddings,
        };
        for &relation in relations {
            backend.run(Pass { packed: self, relation, counts: &mut counts, runner })?;
        }
        Ok(counts)
    }
}

/// The empty lanes. They come first, where a triangle has the fewest rows.
fn padding(rankings: &[Ranking]) -> usize {
    rankings.len().next_multiple_of(PANEL) - rankings.len()
}

fn to_panels(rankings: &[Ranking]) -> Result<Vec<Places>> {
    let n_items = rankings[0].n_items();
    let mut panels = filled(rankings.len().div_ceil(PANEL) * n_items, [0; PANEL])?;
    for (panel, rankings) in panels.rchunks_mut(n_items).zip(rankings.rchunks(PANEL)) {
        for (lane, ranking) in (padding(rankings)..PANEL).zip(rankings) {
            for (places, &place) in panel.iter_mut().zip(&ranking.places) {
                places[lane] = place as i16;
            }
        }
    }
    Ok(panels)
}

/// One first item against consecutive second items, within one 16-bit half of a word.
struct Run {
    first: usize,
    seconds: Range<usize>,
    ends_half: bool,
}

/// Every pair of items once, in runs.
fn runs(n_items: usize) -> impl Iterator<Item = Run> {
    let strips = (0..n_items).step_by(STRIP);
    let mut lines = strips.flat_map(move |start| {
        let end = (start + STRIP).min(n_items);
        (0..end - 1).map(move |first| (first, start.max(first + 1)..end))
    });
    let (mut first, mut rest, mut room) = (0, 0..0, 16);
    std::iter::from_fn(move || {
        if rest.is_empty() {
            (first, rest) = lines.next()?;
        }
        let seconds = rest.start..rest.end.min(rest.start + room);
        rest.start = seconds.end;
        let ends_half = seconds.len() == room;
        room = if ends_half { 16 } else { room - seconds.len() };
        Some(Run { first, seconds, ends_half })
    })
}

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Aligned(Words);

struct Pass<'a> {
    packed: &'a Packed,
    relation: Relation,
    counts: &'a mut Counts,
    runner: &'a Runner<'a>,
}

impl PopcountTask for Pass<'_> {
    type Output = Result<()>;

    #[inline(always)]
    fn run(self, cpu: impl Popcount) -> Result<()> {
        self.count(cpu)
    }
}

impl Pass<'_> {
    #[inline(always)]
    fn count<P: Popcount>(self, cpu: P) -> Result<()> {
        let Packed { x, y, paddings: [x_padding, _], n_items } = self.packed;
        let halves_per_word = if P::NIBBLES { 1 } else { 2 };
        let mut all_runs = runs(*n_items).peekable();
        let (mut chunk, mut x_words, mut y_words) = (Vec::new(), Vec::new(), Vec::new());
        while all_runs.peek().is_some() {
            self.runner.check()?;
            chunk.clear();
            let mut halves = 0;
            while halves < P::DEPTH * halves_per_word
                && let Some(mut run) = all_runs.next()
            {
                run.ends_half |= all_runs.peek().is_none();
                halves += usize::from(run.ends_half);
                chunk.push(run);
            }
            let depth = halves.div_ceil(halves_per_word);
            for (places, words) in [(Some(x), &mut x_words), (y.as_ref(), &mut y_words)] {
                let Some(places) = places else { continue };
                refill(words, places.len() / n_items * depth, Aligned([0; PANEL]))?;
                for (panel, words) in places.chunks(*n_items).zip(words.chunks_mut(depth)) {
                    pack::<P>(self.relation, panel, &chunk, words);
                }
            }

            let others = if y.is_some() { &y_words } else { &x_words };
            let stride = self.counts.panels_per_row;
            for (x_panel, xs) in x_words.chunks(depth).enumerate() {
                let skipped = if y.is_some() { 0 } else { x_panel };
                for (y_panel, ys) in others.chunks(depth).enumerate().skip(skipped) {
                    let top = (x_panel * PANEL).max(x_padding & !1);
                    for row in (top..(x_panel + 1) * PANEL).step_by(2) {
                        let lane = (row % PANEL) & !1;
                        let (mut upper, mut lower) = (cpu.zero(), cpu.zero());
                        for (Aligned(x), Aligned(y)) in xs.iter().zip(ys) {
                            upper = cpu.add(upper, y, x[lane]);
                            lower = cpu.add(lower, y, x[lane + 1]);
                        }
                        cpu.flush(upper, &mut self.counts.panels[row * stride + y_panel]);
                        cpu.flush(lower, &mut self.counts.panels[(row + 1) * stride + y_panel]);
                    }
                }
            }
        }
        Ok(())
    }
}

#[inline(always)]
fn pack<P: Popcount>(relation: Relation, panel: &[Places], runs: &[Run], words: &mut [Aligned]) {
    let ahead = |a: i16, b: i16| (a < b) & (a != ABSENT);
    match relation {
        Relation::AheadInFull => pack_with::<P>(|a, b| a < b, panel, runs, words),
        Relation::Ahead => pack_with::<P>(ahead, panel, runs, words),
        Relation::Behind => pack_with::<P>(|a, b| ahead(b, a), panel, runs, words),
        Relation::Strict => pack_with::<P>(|a, b| ahead(a, b) | ahead(b, a), panel, runs, words),
    }
}

#[inline(always)]
fn pack_with<P: Popcount>(
    holds: impl Fn(i16, i16) -> bool,
    panel: &[Places],
    runs: &[Run],
    words: &mut [Aligned],
) {
    let (mut bits, mut half) = ([0u16; PANEL], 0);
    for run in runs {
        let first = panel[run.first];
        for second in &panel[run.seconds.clone()] {
            for lane in 0..PANEL {
                bits[lane] = (bits[lane] << 1) + u16::from(holds(first[lane], second[lane]));
            }
        }
        if run.ends_half {
            let Aligned(words) = &mut words[if P::NIBBLES { half } else { half / 2 }];
            for lane in 0..PANEL {
                let bits = u32::from(bits[lane]);
                words[lane] = if P::NIBBLES {
                    (bits | bits << 12) & 0x0f0f_0f0f
                } else {
                    words[lane] << 16 | bits
                };
            }
            (bits, half) = ([0; PANEL], half + 1);
        }
    }
}
