//! The Plackett–Luce log-likelihood of sparse rankings, with its gradient.
//!
//! An item's *worth* is exp(score). All sums of worths are kept as logarithms, so scores may be
//! any distance apart. A *curvature* is about the diagonal of the negated Hessian, and exactly that
//! for rankings without ties; an optimiser scales its steps by it.

mod any_order;
mod davidson;
mod pair;
mod row;
mod strict;
mod tied_group;
mod unlisted;

use std::ops::Range;

use crate::checks::{all_finite, ensure_shape};
use crate::error::ensure;
use crate::memory::{filled, refill};
use crate::parallel::spans;
use crate::{Lists, Result, Runner};
use any_order::AnyOrder;
use davidson::Davidson;
use pair::Draws;
use row::{Row, add};
use strict::LogSum;
use unlisted::Unlisted;

/// Rows are summed in blocks that depend on the data alone, so that any number of threads rounds
/// alike. A block has at least this many entries, and eight for each total that it keeps.
const BLOCK_ENTRIES: usize = 1 << 14;
const MOST_BLOCKS: usize = 64;
/// About what an entry costs: an exponential and a logarithm.
const ENTRY_NANOS: usize = 20;
/// A row of up to this many entries takes microseconds, whatever its ties.
const QUICK_ROW: usize = 8;

#[derive(Clone, Copy)]
pub enum Ties<'a> {
    /// A tie stands for all the orders that agree with it.
    AnyOrder,
    /// A tie is an outcome of its own. These sizes above 1 can occur, with these log weights.
    Davidson { sizes: &'a [i64], log_weights: &'a [f64] },
}

pub struct Likelihood<'a> {
    pub lists: Lists<'a>,
    pub weights: &'a [f64],
    pub ties: Ties<'a>,
}

pub struct Output<'a> {
    /// Each row's own log-likelihood. Leave it empty if the total will do, which is faster.
    pub rows: &'a mut [f64],
    /// The gradient and the curvature of the weighted total, for each parameter.
    pub derivatives: &'a mut [[f64; 2]],
}

/// Some rows, and where their results go.
struct Block<'a> {
    rows: Range<usize>,
    values: &'a mut [f64],
    derivatives: &'a mut [[f64; 2]],
    /// With a score for each entry, the derivatives of the log tie weights.
    tie_sums: Vec<[f64; 2]>,
    total: f64,
}

/// Stores a row's log-likelihood, if the caller asked for those.
#[inline(always)]
fn note(values: &mut [f64], at: usize, value: f64) {
    if let Some(slot) = values.get_mut(at) {
        *slot = value;
    }
}

#[derive(Default)]
struct Scratch {
    row: Row,
    any_order: AnyOrder,
    davidson: Davidson,
    behind: Vec<f64>,
}

impl Likelihood<'_> {
    /// The weighted total, with a score for each item. The parameters are the scores, and then any
    /// log tie weights.
    pub fn of_items(&self, scores: &[f64], out: Output, runner: &Runner) -> Result<f64> {
        let lists = &self.lists;
        let k = self.lists.n_items;
        ensure_shape(scores, k, 1)?;
        let width = k + self.n_tie_sizes();
        let block_rows = self.check(scores, &out, width, 8 * width)?;
        let unlisted = lists.rest_last.then(|| Unlisted::new(scores, runner)).transpose()?;
        let is_plain =
            !lists.rest_last && matches!(self.ties, Ties::AnyOrder) && out.rows.is_empty();
        let worths = if is_plain { strict::worths(scores, runner)? } else { None };

        let mut sums = filled(lists.n_rows().div_ceil(block_rows) * width, [0.0; 2])?;
        let blocks = self.in_blocks(
            block_rows,
            out.rows,
            &mut sums,
            |_| width,
            runner,
            |scratch, block| {
                let (sums, tie_sums) = block.derivatives.split_at_mut(k);
                let mut pulls = filled(if lists.rest_last { k } else { 0 }, 0.0)?;
                let mut logs = LogSum::new();
                if let (Some(worths), Some(matches)) = (&worths, lists.matches(block.rows.clone()))
                {
                    block.total = strict::add_matches(
                        matches,
                        &self.weights[block.rows.clone()],
                        worths,
                        sums,
                    );
                    return Ok(());
                }
                if let (Some(draws), Some(pairs)) =
                    (Draws::of(self.ties), lists.pairs(block.rows.clone()))
                {
                    let items = lists.items[lists.entries(block.rows.clone())].as_chunks::<2>().0;
                    for (at, (pair, places)) in items.iter().zip(pairs).enumerate() {
                        let [first, second] = pair.map(|item| item as usize);
                        let weight = self.weights[block.rows.start + at];
                        let found =
                            draws.evaluate(scores[first] - scores[second], places[0] == places[1]);
                        block.total += weight * found.value;
                        note(block.values, at, found.value);
                        add(&mut sums[first], weight, found.first);
                        add(&mut sums[second], weight, [-found.first[0], found.first[1]]);
                        tie_sums.iter_mut().for_each(|sum| add(sum, weight, found.tie));
                    }
                    return Ok(());
                }
                for row in block.rows.clone() {
                    let entries = lists.entries(row..row + 1);
                    let weight = self.weights[row];
                    runner.check_over(&entries)?;
                    let items = &lists.items[entries.clone()];
                    let places = &lists.places[entries];
                    if let Some(worths) = &worths
                        && places.last().is_none_or(|&last| last as usize == places.len())
                    {
                        strict::add_row(
                            items,
                            weight,
                            worths,
                            &mut scratch.behind,
                            sums,
                            &mut logs,
                        )?;
                        continue;
                    }
                    scratch.row.load(items.iter().map(|&item| scores[item as usize]), places)?;
                    let rest =
                        unlisted.as_ref().and_then(|all| all.of_row(items, &mut scratch.row));
                    let value = self.evaluate(scratch, weight, tie_sums, runner)?;
                    block.total += weight * value;
                    note(block.values, row - block.rows.start, value);
                    for (&item, &derivative) in items.iter().zip(&scratch.row.derivatives) {
                        add(&mut sums[item as usize], weight, derivative);
                    }
                    if let Some(rest) = rest {
                        rest.pull(
                            weight * scratch.row.derivatives[items.len()][0],
                            items,
                            sums,
                            &mut pulls,
                        );
                    }
                }
                unlisted.iter().for_each(|all| all.spread(&pulls, sums));
                block.total += logs.total();
                Ok(())
            },
        )?;
        let total = blocks.iter().map(|block| block.total).sum();
        out.derivatives.fill([0.0; 2]);
        for block in sums.chunks(width) {
            out.derivatives.iter_mut().zip(block).for_each(|(total, &sum)| add(total, 1.0, sum));
        }
        Ok(total)
    }

    /// The same with a score for each entry, as features, teams and covariates give them. The
    /// parameters are those scores, and then any log tie weights.
    pub fn of_entries(&self, scores: &[f64], out: Output, runner: &Runner) -> Result<f64> {
        let lists = &self.lists;
        let n_ties = self.n_tie_sizes();
        ensure!(!lists.rest_last, "every item that takes part needs an entry");
        ensure_shape(scores, lists.items.len(), 1)?;
        let block_rows = self.check(scores, &out, scores.len() + n_ties, 0)?;
        let n_entries = |rows| lists.entries(rows).len();
        let (derivatives, tie_derivatives) = out.derivatives.split_at_mut(scores.len());
        let blocks = self.in_blocks(
            block_rows,
            out.rows,
            derivatives,
            n_entries,
            runner,
            |scratch, block| {
                refill(&mut block.tie_sums, n_ties, [0.0; 2])?;
                let own_scores = &scores[lists.entries(block.rows.clone())];
                match (Draws::of(self.ties), lists.pairs(block.rows.clone())) {
                    (Some(draws), Some(pairs)) => {
                        self.fill_pairs(block, own_scores, pairs, draws);
                        Ok(())
                    }
                    _ => self.fill_rows(block, scores, scratch, runner),
                }
            },
        )?;
        tie_derivatives.fill([0.0; 2]);
        for block in &blocks {
            tie_derivatives
                .iter_mut()
                .zip(&block.tie_sums)
                .for_each(|(all, &sum)| add(all, 1.0, sum));
        }
        Ok(blocks.iter().map(|block| block.total).sum())
    }

    /// `scores` and `pairs` hold the block's own entries.
    fn fill_pairs(&self, block: &mut Block, scores: &[f64], pairs: &[[u32; 2]], draws: Draws) {
        let rows = scores.as_chunks::<2>().0.iter().zip(pairs);
        let slots = block.derivatives.as_chunks_mut::<2>().0.iter_mut();
        let weights = &self.weights[block.rows.clone()];
        let mut total = 0.0;
        let mut tie = [0.0; 2];
        for (at, (((scores, places), slot), &weight)) in rows.zip(slots).zip(weights).enumerate() {
            let found = draws.evaluate(scores[0] - scores[1], places[0] == places[1]);
            let [gradient, curvature] = found.first.map(|part| weight * part);
            *slot = [[gradient, curvature], [-gradient, curvature]];
            total += weight * found.value;
            add(&mut tie, weight, found.tie);
            note(block.values, at, found.value);
        }
        block.total = total;
        block.tie_sums.fill(tie);
    }

    fn fill_rows(
        &self,
        block: &mut Block,
        scores: &[f64],
        scratch: &mut Scratch,
        runner: &Runner,
    ) -> Result<()> {
        let mut slots = block.derivatives.iter_mut();
        for row in block.rows.clone() {
            let entries = self.lists.entries(row..row + 1);
            let weight = self.weights[row];
            runner.check_over(&entries)?;
            let own_scores = scores[entries.clone()].iter().copied();
            scratch.row.load(own_scores, &self.lists.places[entries])?;
            let value = self.evaluate(scratch, weight, &mut block.tie_sums, runner)?;
            block.total += weight * value;
            note(block.values, row - block.rows.start, value);
            for (derivative, slot) in scratch.row.derivatives.iter().zip(&mut slots) {
                *slot = derivative.map(|part| weight * part);
            }
        }
        Ok(())
    }

    fn n_tie_sizes(&self) -> usize {
        if let Ties::Davidson { sizes, .. } = self.ties { sizes.len() } else { 0 }
    }

    /// Gives each block its rows' values and its next `n_derivatives`, and returns the blocks in order.
    fn in_blocks<'b>(
        &self,
        block_rows: usize,
        values: &'b mut [f64],
        mut derivatives: &'b mut [[f64; 2]],
        n_derivatives: impl Fn(Range<usize>) -> usize,
        runner: &Runner,
        fill: impl Fn(&mut Scratch, &mut Block) -> Result<()> + Sync,
    ) -> Result<Vec<Block<'b>>> {
        let mut values = values.chunks_mut(block_rows);
        let mut blocks: Vec<Block> = spans(0..self.lists.n_rows(), block_rows)
            .map(|rows| Block {
                values: values.next().unwrap_or_default(),
                derivatives: derivatives
                    .split_off_mut(..n_derivatives(rows.clone()))
                    .unwrap_or_default(),
                rows,
                tie_sums: Vec::new(),
                total: 0.0,
            })
            .collect();
        let nanos = ENTRY_NANOS * self.lists.items.len() / blocks.len().max(1);
        runner.for_each(blocks.iter_mut(), nanos, fill)?;
        Ok(blocks)
    }

    /// Returns the rows in a block.
    fn check(&self, scores: &[f64], out: &Output, width: usize, least: usize) -> Result<usize> {
        let n_rows = self.lists.n_rows();
        let n_entries = self.lists.items.len();
        ensure_shape(self.weights, n_rows, 1)?;
        ensure!([0, n_rows].contains(&out.rows.len()), "expected a value for each row, or none");
        ensure_shape(out.derivatives, width, 1)?;
        ensure!(all_finite(scores), "a score is NaN or infinite");
        if let Ties::Davidson { sizes, log_weights } = self.ties {
            ensure_shape(log_weights, sizes.len(), 1)?;
            ensure!(
                all_finite(log_weights) && sizes.iter().all(|&size| size > 1),
                "bad tie weights"
            );
            ensure!(!self.lists.rest_last, "Davidson's ties need an entry for every item");
        }
        let n_blocks = (n_entries / least.max(BLOCK_ENTRIES)).clamp(1, MOST_BLOCKS);
        Ok(n_rows.div_ceil(n_blocks).max(1))
    }

    /// The loaded row's log-likelihood. It sets the row's derivatives, and adds to those of the ties.
    #[inline(always)]
    fn evaluate(
        &self,
        scratch: &mut Scratch,
        weight: f64,
        tie_sums: &mut [[f64; 2]],
        runner: &Runner,
    ) -> Result<f64> {
        let Scratch { row, any_order, davidson, .. } = scratch;
        // A row with ties costs far more than the callers assume when spacing their checks for
        // Ctrl-C.
        let has_ties = row.bounds.len() <= row.scores.len();
        if row.scores.len() > QUICK_ROW && (has_ties || !matches!(self.ties, Ties::AnyOrder)) {
            runner.check()?;
        }
        let Ties::Davidson { sizes, log_weights } = self.ties else {
            return any_order.evaluate(row, runner);
        };
        let value = davidson.evaluate(row, sizes, log_weights, runner)?;
        tie_sums
            .iter_mut()
            .zip(davidson.tie_derivatives())
            .for_each(|(sum, &s)| add(sum, weight, s));
        Ok(value)
    }
}
