//! The linear assignment problem by shortest augmenting paths (Jonker and Volgenant 1987).
//!
//! `prices` are the paper's column duals v. Row duals are implied: an assigned row always holds
//! a column of least `cost − price`. Every scan covers a whole row, four columns at a time and
//! without branches. The columns that pad a row have the price −∞, and so are never reached.

use std::hint::select_unpredictable;

use super::overflow_guard;
use crate::checks::{all_finite, ensure_shape};
use crate::error::ensure;
use crate::memory::{collected, refill};
use crate::simd::{Backend, Cpu, Doubles, Task};
use crate::{Error, Result, Runner};

const FREE: usize = usize::MAX;
const INFINITY: f64 = f64::INFINITY;
type Block = [f64; 4];
/// The blocks whose columns make one 64-bit word of a bit set.
const WORD_BLOCKS: usize = 16;

/// For each `k` × `k` matrix, each row's column at the least total cost, or greatest if `maximize`.
pub fn solve_assignments(
    costs: &[f64],
    k: usize,
    maximize: bool,
    columns: &mut [i64],
    runner: &Runner,
) -> Result<()> {
    ensure!(k > 0, "a problem needs at least one row");
    ensure_shape(costs, columns.len() / k, k * k)?;
    ensure_shape(columns, columns.len() / k, k)?;
    let backend = Backend::current()?;
    runner.for_rows(columns, k, 10 * k * k, |solver: &mut Solver, index, out| {
        let costs = &costs[index * k * k..][..k * k];
        backend.run(Problem { solver, costs, k, maximize, index, runner })?;
        for (slot, &column) in out.iter_mut().zip(&solver.column_of) {
            *slot = column as i64;
        }
        Ok(())
    })
}

struct Problem<'a> {
    solver: &'a mut Solver,
    costs: &'a [f64],
    k: usize,
    maximize: bool,
    index: usize,
    runner: &'a Runner<'a>,
}

impl Task for Problem<'_> {
    type Output = Result<()>;

    #[inline(always)]
    fn run<C: Cpu>(self, cpu: C) -> Result<()> {
        let Self { solver, costs, k, maximize, index, runner } = self;
        let mut factor = if maximize { -1.0 } else { 1.0 };
        // Checked here, in parallel, because easy problems take little longer than reading them.
        if !costs.iter().fold(true, |all, cost| all & (cost.abs() < 1e200)) {
            ensure!(all_finite(costs), "problem {index} holds NaN or infinity");
            factor *= overflow_guard(costs);
        }
        let scaled = (factor != 1.0)
            .then(|| collected(costs.iter().map(|cost| cost * factor)))
            .transpose()?;
        let costs = scaled.as_deref().unwrap_or(costs);
        // With the number of blocks known, the loops over short rows unroll.
        match k.div_ceil(4) {
            1 => solver.solve(cpu.doubles(), costs, k, 1, runner),
            2 => solver.solve(cpu.doubles(), costs, k, 2, runner),
            3 => solver.solve(cpu.doubles(), costs, k, 3, runner),
            4 => solver.solve(cpu.doubles(), costs, k, 4, runner),
            n_blocks => solver.solve(cpu.doubles(), costs, k, n_blocks, runner),
        }
    }
}

/// The costs, with rows that can be read in whole blocks.
struct Matrix<'a> {
    costs: &'a [f64],
    /// A copy, as there is nothing after it to pad it with.
    last_row: &'a [Block],
    k: usize,
}

impl Matrix<'_> {
    #[inline(always)]
    fn row(&self, row: usize) -> &[Block] {
        let blocks = self.costs[row * self.k..].as_chunks().0;
        &select_unpredictable(row + 1 < self.k, blocks, self.last_row)[..self.last_row.len()]
    }
}

#[derive(Default)]
struct Solver {
    prices: Vec<Block>,
    column_of: Vec<usize>,
    row_of: Vec<usize>,
    /// A bit for each column that no row holds.
    free_columns: Vec<u64>,
    /// The prices, with −∞ for the columns that the present search has settled.
    open_prices: Vec<Block>,
    distances: Vec<Block>,
    /// The least `distances` of each word's blocks, so that [`nearest`] can skip most words.
    word_minima: Vec<Block>,
    /// For each column, the row or the step that offers it cheapest. It only rises, so `max`
    /// updates it, where a masked store would be slow.
    sources: Vec<Block>,
    steps: Vec<Step>,
    last_row: Vec<Block>,
}

/// From `row`, the search went on to settle `column` at `distance`.
#[derive(Clone, Copy, Default)]
struct Step {
    row: usize,
    column: usize,
    distance: f64,
}

impl Solver {
    #[inline(always)]
    fn solve(
        &mut self,
        zero: impl Doubles,
        costs: &[f64],
        k: usize,
        n_blocks: usize,
        runner: &Runner,
    ) -> Result<()> {
        if self.steps.len() != k {
            for blocks in [
                &mut self.prices,
                &mut self.open_prices,
                &mut self.distances,
                &mut self.sources,
                &mut self.last_row,
            ] {
                refill(blocks, n_blocks, [0.0; 4])?;
            }
            refill(&mut self.word_minima, k.div_ceil(64), [0.0; 4])?;
            refill(&mut self.row_of, k, FREE)?;
            refill(&mut self.column_of, k, FREE)?;
            refill(&mut self.free_columns, k.div_ceil(64), 0)?;
            refill(&mut self.steps, k, Step::default())?;
        }
        let mut last_row = std::mem::take(&mut self.last_row);
        last_row.as_flattened_mut()[..k].copy_from_slice(&costs[k * (k - 1)..]);
        let matrix = Matrix { costs, last_row: &last_row[..n_blocks], k };
        self.reduce_columns(zero, &matrix);
        for first in (0..k).step_by(64) {
            let rows = self.column_of[first..k.min(first + 64)].iter().rev();
            let mut free_rows = rows.fold(0, |bits, &column| 2 * bits + u64::from(column == FREE));
            while free_rows != 0 {
                if k > 100 {
                    runner.check()?;
                }
                let n_steps =
                    self.search(zero, &matrix, first + free_rows.trailing_zeros() as usize)?;
                self.augment(n_steps);
                free_rows &= free_rows - 1;
            }
        }
        self.last_row = last_row;
        Ok(())
    }

    /// Prices each column at its least cost, and gives it to that row if the row is free.
    #[inline(always)]
    fn reduce_columns(&mut self, zero: impl Doubles, matrix: &Matrix) {
        let k = matrix.k;
        let n_blocks = matrix.last_row.len();
        let prices = &mut self.prices[..n_blocks];
        let sources = &mut self.sources[..n_blocks];
        prices.fill([INFINITY; 4]);
        sources.fill([0.0; 4]);
        for row in 0..k {
            let number = zero.splat(f64::from(row as i32));
            for ((price, source), costs) in
                prices.iter_mut().zip(&mut *sources).zip(matrix.row(row))
            {
                let cost = zero.load(costs);
                let least = zero.load(price);
                *source = cost.if_less(least, number).max(zero.load(source)).values();
                *price = cost.min(least).values();
            }
        }
        prices.as_flattened_mut()[k..].fill(-INFINITY);
        self.column_of.fill(FREE);
        // Backwards, so that a row ends up with the first of its columns.
        for (column, &source) in sources.as_flattened()[..k].iter().enumerate().rev() {
            self.row_of[column] = source as i32 as usize;
            self.column_of[source as i32 as usize] = column;
        }
        for (word, rows) in self.row_of.chunks(64).enumerate() {
            let is_free = |(bit, &row): (usize, &usize)| {
                u64::from(self.column_of[row] != 64 * word + bit) << bit
            };
            self.free_columns[word] = rows.iter().enumerate().map(is_free).sum();
        }
    }

    /// Dijkstra's search from a free row to the nearest free column. Returns its number of steps.
    #[inline(always)]
    fn search(&mut self, zero: impl Doubles, matrix: &Matrix, mut row: usize) -> Result<usize> {
        static ONE_LANE: [Block; 4] = {
            let on = INFINITY;
            let off = -INFINITY;
            [[on, off, off, off], [off, on, off, off], [off, off, on, off], [off, off, off, on]]
        };
        let n_blocks = matrix.last_row.len();
        let prices = &self.prices[..n_blocks];
        let open_prices = &mut self.open_prices[..n_blocks];
        let distances = &mut self.distances[..n_blocks];
        let sources = &mut self.sources[..n_blocks];
        let word_minima = &mut self.word_minima[..n_blocks.div_ceil(WORD_BLOCKS)];
        open_prices.copy_from_slice(prices);
        distances.fill([INFINITY; 4]);
        sources.fill([0.0; 4]);
        let mut base = 0.0;
        for (number, step) in self.steps.iter_mut().enumerate() {
            let costs = matrix.row(row);
            let start = zero.splat(base);
            let source = zero.splat(f64::from(number as i32));
            let mut least = zero.splat(INFINITY);
            for (word, slot) in word_minima.iter_mut().enumerate() {
                let mut minima = zero.splat(INFINITY);
                for block in WORD_BLOCKS * word..n_blocks.min(WORD_BLOCKS * (word + 1)) {
                    let known = zero.load(&distances[block]);
                    let offered =
                        start.add(zero.load(&costs[block]).sub(zero.load(&open_prices[block])));
                    sources[block] =
                        offered.if_less(known, source).max(zero.load(&sources[block])).values();
                    let nearer = offered.min(known);
                    (distances[block], minima) = (nearer.values(), minima.min(nearer));
                }
                (*slot, least) = (minima.values(), least.min(minima));
            }
            let distance = least.least();
            let (column, is_free) =
                nearest(zero.splat(distance), distances, word_minima, &self.free_columns);
            if !distance.is_finite() || column >= matrix.k {
                break;
            }
            *step = Step { row, column, distance };
            if is_free {
                return Ok(number + 1);
            }
            // Store whole blocks: a vector load just after a narrower store to the same place
            // stalls.
            let block = column / 4;
            let lane = zero.load(&ONE_LANE[column % 4]);
            distances[block] = zero.load(&distances[block]).max(lane).values();
            open_prices[block] = zero.load(&open_prices[block]).min(zero.sub(lane)).values();
            row = self.row_of[column];
            base =
                distance - (matrix.costs[row * matrix.k + column] - prices.as_flattened()[column]);
        }
        Err(Error::Invalid("another thread changed the costs during the call".into()))
    }

    /// Shifts the rows along the path, and updates the prices.
    #[inline(always)]
    fn augment(&mut self, n_steps: usize) {
        let last = self.steps[n_steps - 1];
        self.free_columns[last.column / 64] &= !(1 << (last.column % 64));
        let mut end = n_steps;
        while end > 0 {
            let column = self.steps[end - 1].column;
            end = (self.sources.as_flattened()[column] as i32 as usize).min(end - 1);
            self.row_of[column] = self.steps[end].row;
            self.column_of[self.steps[end].row] = column;
        }
        for step in &self.steps[..n_steps] {
            self.prices.as_flattened_mut()[step.column] += step.distance - last.distance;
        }
    }
}

/// The first free column at the `least` distance, or else the first column, and whether it is free.
/// Preferring a free one ends the search, which matters with many ties.
#[inline(always)]
fn nearest(
    least: impl Doubles,
    distances: &[Block],
    word_minima: &[Block],
    free_columns: &[u64],
) -> (usize, bool) {
    let mut first = usize::MAX;
    for (word, blocks) in distances.chunks(WORD_BLOCKS).enumerate() {
        if word_minima.len() > 1 && least.load(&word_minima[word]).equal_bits(least) == 0 {
            continue;
        }
        let mut bits = 0;
        for (block, distances) in blocks.iter().enumerate() {
            bits |= least.load(distances).equal_bits(least) << (4 * block);
        }
        if let free @ 1.. = bits & free_columns[word] {
            return (64 * word + free.trailing_zeros() as usize, true);
        }
        let found =
            select_unpredictable(bits == 0, usize::MAX, 64 * word + bits.trailing_zeros() as usize);
        first = first.min(found);
    }
    (first, false)
}
