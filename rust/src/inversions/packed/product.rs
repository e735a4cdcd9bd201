//! Counts the bits in which each two rankings differ, like a matrix product.
//!
//! Rankings lie side by side in panels, so that packing and counting are both vertical vector
//! operations. Bits are made for a few thousand pairs at a time and never stored whole: that
//! costs a few percent of a full tile, and keeps memory linear in the number of items.

use super::bits::{Places, Relation, Run, pack, runs};
use crate::memory::{filled, refill, reserve};
use crate::simd::{Backend, Bits, Cpu, PANEL, Task, Words};
use crate::{Ranking, Result, Runner};

/// Two sets of rankings, ready to be compared.
pub(super) struct Panels {
    x: Vec<Places>,
    /// `None` if it is `x`, in which case only the upper triangle is counted.
    y: Option<Vec<Places>>,
    /// The [`padding`] of `x` and `y`.
    paddings: [usize; 2],
    n_items: usize,
}

/// A count for each pair of rankings.
pub(crate) struct Differences {
    panels: Vec<Words>,
    panels_per_row: usize,
    paddings: [usize; 2],
}

impl Differences {
    /// The counts of one ranking of `x`.
    #[inline(always)]
    pub(crate) fn row(&self, row: usize) -> &[u32] {
        let [above, left] = self.paddings;
        let panels = &self.panels[(above + row) * self.panels_per_row..][..self.panels_per_row];
        &panels.as_flattened()[left..]
    }
}

impl Panels {
    pub(super) fn new(x: &[Ranking], y: Option<&[Ranking]>) -> Result<Self> {
        Ok(Self {
            x: to_panels(x)?,
            y: y.map(to_panels).transpose()?,
            paddings: [padding(x), padding(y.unwrap_or(x))],
            n_items: x[0].n_items(),
        })
    }

    /// Each pass compares one relation of `x` with one of `y`, and their counts are summed.
    pub(super) fn differences(
        &self,
        passes: &[[Relation; 2]],
        backend: Backend,
        runner: &Runner,
    ) -> Result<Differences> {
        let panels_per_row = self.y.as_ref().unwrap_or(&self.x).len() / self.n_items;
        let mut counts = Differences {
            panels: filled(self.x.len() / self.n_items * PANEL * panels_per_row, [0; PANEL])?,
            panels_per_row,
            paddings: self.paddings,
        };
        for &relations in passes {
            backend.run(Pass { panels: self, relations, counts: &mut counts, runner })?;
        }
        Ok(counts)
    }
}

/// The number of empty lanes. They come first, where the triangle has the fewest rows.
pub(super) fn padding(rankings: &[Ranking]) -> usize {
    rankings.len().next_multiple_of(PANEL) - rankings.len()
}

pub(super) fn to_panels(rankings: &[Ranking]) -> Result<Vec<Places>> {
    let n_items = rankings[0].n_items();
    let mut panels = filled(rankings.len().div_ceil(PANEL) * n_items, [0; PANEL])?;
    for (panel, rankings) in panels.rchunks_mut(n_items).zip(rankings.rchunks(PANEL)) {
        // Store four lanes at a time where possible.
        let (singles, fours) = rankings.as_rchunks::<4>();
        for (lane, ranking) in (padding(rankings)..PANEL).zip(singles) {
            panel
                .iter_mut()
                .zip(&ranking.places)
                .for_each(|(all, &place)| all[lane] = place as i16);
        }
        for (group, four) in (0..PANEL / 4).rev().zip(fours.iter().rev()) {
            let four = four.each_ref().map(|ranking| &ranking.places[..panel.len()]);
            for (item, all) in panel.iter_mut().enumerate() {
                all.as_chunks_mut().0[group] = four.map(|places| places[item] as i16);
            }
        }
    }
    Ok(panels)
}

struct Pass<'a> {
    panels: &'a Panels,
    relations: [Relation; 2],
    counts: &'a mut Differences,
    runner: &'a Runner<'a>,
}

impl Task for Pass<'_> {
    type Output = Result<()>;

    #[inline(always)]
    fn run<C: Cpu>(self, cpu: C) -> Result<()> {
        let Panels { x, y, paddings: [x_padding, _], n_items } = self.panels;
        let [x_relation, y_relation] = self.relations;
        let totals = &mut self.counts.panels;
        let stride = self.counts.panels_per_row;
        let mut all_runs = runs(x_relation, *n_items).peekable();
        let mut chunk = Vec::new();
        let mut bits = Vec::new();
        let mut lefts = Vec::new();
        let mut rights = Vec::new();
        while all_runs.peek().is_some() {
            self.runner.check()?;
            chunk.clear();
            let mut halves = 0;
            while halves < 2 * C::DEPTH
                && let Some(run) = all_runs.next()
            {
                halves += usize::from(run.ends_half);
                chunk.push(run);
            }
            let depth = halves.div_ceil(2).next_multiple_of(C::STEP);
            pack_all(y_relation, y.as_ref().unwrap_or(x), *n_items, &chunk, depth, &mut bits)?;
            rights.clear();
            reserve(&mut rights, bits.len())?;
            for word in &bits {
                rights.push(cpu.right(word));
            }
            if y.is_some() || x_relation != y_relation {
                pack_all(x_relation, x, *n_items, &chunk, depth, &mut bits)?;
            }
            for (x_panel, words) in bits.chunks(depth).enumerate() {
                lefts.clear();
                for word in words {
                    lefts.push(cpu.left(word));
                }
                let first_row = if x_panel == 0 { *x_padding } else { 0 };
                let skipped = if y.is_some() { 0 } else { x_panel };
                for (pair, ys) in rights[skipped * depth..].chunks(2 * depth).enumerate() {
                    let block = &mut totals[x_panel * PANEL * stride + skipped + 2 * pair..];
                    match ys.split_at(depth) {
                        (only, []) => {
                            add_differences(cpu, &lefts, [only], first_row, block, stride)
                        }
                        both => add_differences(cpu, &lefts, both.into(), first_row, block, stride),
                    }
                }
            }
        }
        Ok(())
    }
}

/// Replaces `bits` with `depth` words for each panel.
#[inline(always)]
pub(super) fn pack_all(
    relation: Relation,
    panels: &[Places],
    n_items: usize,
    runs: &[Run],
    depth: usize,
    bits: &mut Vec<Bits>,
) -> Result<()> {
    refill(bits, panels.len() / n_items * depth, [[0; PANEL]; 2])?;
    for (panel, words) in panels.chunks(n_items).zip(bits.chunks_mut(depth)) {
        pack(relation, panel, runs, words.as_flattened_mut());
    }
    Ok(())
}

/// `block` starts at the first row's counts against the first of `panels`.
#[inline(always)]
fn add_differences<C: Cpu, const N: usize>(
    cpu: C,
    xs: &[C::Left],
    panels: [&[C::Right]; N],
    first_row: usize,
    block: &mut [Words],
    stride: usize,
) {
    cpu.differences(
        xs,
        panels,
        first_row..PANEL,
        #[inline(always)]
        |row, panel, counts| {
            for (sum, count) in block[row * stride + panel].iter_mut().zip(counts) {
                *sum += count;
            }
        },
    );
}
