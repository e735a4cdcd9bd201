//! Counts the discordant pairs of short rankings in one step, with no table of counts in between.

use super::bits::{Relation, runs};
use super::product::{pack_all, padding, to_panels};
use crate::memory::reserve;
use crate::parallel::spans;
use crate::ranking::n_pairs;
use crate::simd::{Backend, Cpu, PANEL, Task};
use crate::{Ranking, Result, Runner};

/// The pairs of this many items fit the depth of every backend.
pub(crate) const MAX_SHORT_ITEMS: usize = 42;
/// Rows that are written side by side. The processor prefetches only a few streams of stores.
const BAND: usize = 4;

/// Gives `emit` a ranking of `x`, and its discordant pairs with the next few of `y`, a band of rows
/// at a time and from left to right. The rankings are full, and have at most [`MAX_SHORT_ITEMS`].
pub(crate) fn stream_discordant(
    x: &[Ranking],
    y: &[Ranking],
    backend: Backend,
    runner: &Runner,
    emit: impl FnMut(usize, usize, &[u32]),
) -> Result<()> {
    backend.run(Stream { x, y, runner, emit })
}

struct Stream<'a, F> {
    x: &'a [Ranking],
    y: &'a [Ranking],
    runner: &'a Runner<'a>,
    emit: F,
}

impl<F: FnMut(usize, usize, &[u32])> Task for Stream<'_, F> {
    type Output = Result<()>;

    #[inline(always)]
    fn run<C: Cpu>(self, cpu: C) -> Result<()> {
        let Self { x, y, runner, mut emit } = self;
        let n_items = x[0].n_items();
        let all_runs: Vec<_> = runs(Relation::AheadInFull, n_items).collect();
        let depth = (n_pairs(n_items) as usize).div_ceil(32).next_multiple_of(C::STEP);
        let mut bits = Vec::new();
        let mut lefts = Vec::new();
        let mut rights = Vec::new();
        // A panel at a time, so that only `rights` grows with the rankings.
        reserve(&mut rights, y.len().div_ceil(PANEL) * depth)?;
        for ys in y.chunks(PANEL) {
            pack_all(Relation::AheadInFull, &to_panels(ys)?, n_items, &all_runs, depth, &mut bits)?;
            for word in &bits {
                rights.push(cpu.right(word));
            }
        }
        for (x_panel, xs) in x.chunks(PANEL).enumerate() {
            runner.check()?;
            pack_all(Relation::AheadInFull, &to_panels(xs)?, n_items, &all_runs, depth, &mut bits)?;
            lefts.clear();
            for word in &bits {
                lefts.push(cpu.left(word));
            }
            let first_row = padding(xs);
            for rows in spans(first_row / BAND * BAND..PANEL, BAND) {
                for (pair, both) in rights.chunks(2 * depth).enumerate() {
                    let panels = [&both[..depth], &both[both.len() - depth..]];
                    cpu.differences(
                        &lefts,
                        panels,
                        rows.clone(),
                        #[inline(always)]
                        |row, panel, counts| {
                            let Some(row) = row.checked_sub(first_row) else { return };
                            let row = x_panel * PANEL + row;
                            let column = (2 * pair + panel) * PANEL;
                            match y.len().saturating_sub(column) {
                                0 => {}
                                PANEL.. => emit(row, column, &counts),
                                n => emit(row, column, &counts[PANEL - n..]),
                            }
                        },
                    );
                }
            }
        }
        Ok(())
    }
}
