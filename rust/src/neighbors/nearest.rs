//! The candidates for the nearest rows of each query in a block.
//!
//! A filter offers rows with its estimates of their squared distances. Measuring each one exactly
//! would cost a cache miss, and keeping them in order several mispredicted branches. So they wait in
//! an unordered list, which is thinned out by the estimates when it is full. Only the rows that are
//! left at the end are measured and sorted.

use super::exact::{Answer, Measured};
use super::{Search, set_bits};
use crate::Result;
use crate::memory::filled;
use crate::simd::{Cpu, Floats};

/// A filter offers the rows of one leaf or panel at a time.
const MOST_OFFERED: usize = super::tree::LEAF;
/// A list has room for one more row for this many features. With 384 features and 5 neighbours, that
/// makes it 11 long, where one of 6 spent a twentieth of a search on settling near ties.
const FEATURES_PER_SPARE_ROW: usize = 64;
/// Halving the range of the estimates this often exhausts single precision.
const MOST_BISECTIONS: usize = 24;
/// An estimate of a greater distance than this may come from clamped coordinates.
const LARGEST_TRUSTED: f64 = 1e8;
/// The square of a smaller distance than this may underflow in single precision.
const SMALLEST_RESOLVED: f64 = 1e-18;

/// How far a filter's estimate of a distance can be from the truth, in the frame's unit.
#[derive(Clone, Copy)]
pub(super) struct Tolerance {
    pub absolute: f64,
    pub relative: f64,
}

impl Tolerance {
    /// The most that the truth can be for this estimate, and the estimate for this truth.
    #[inline(always)]
    pub fn widen(self, distance: f64) -> f64 {
        distance * (1.0 + self.relative) + self.absolute + SMALLEST_RESOLVED
    }
}

/// The rows of a leaf or a panel and their estimates, with a bit for each that the filter passed.
#[derive(Clone, Copy)]
pub(super) struct Offer<'a> {
    pub rows: &'a [u32],
    pub estimates: &'a [f32],
    pub lanes: u64,
}

impl Offer<'_> {
    #[inline(always)]
    fn write(self, rows: &mut [u32], estimates: &mut [f32]) {
        for (cell, lane) in set_bits(self.lanes).enumerate() {
            rows[cell] = self.rows[lane];
            estimates[cell] = self.estimates[lane];
        }
    }
}

#[derive(Clone, Copy)]
struct List {
    length: usize,
    /// A distance that the query's nearest rows are known to be within.
    reach: f64,
}

pub(super) struct Nearest<'a> {
    search: Search<'a>,
    capacity: usize,
    lists: Vec<List>,
    /// `capacity` of each for each query.
    rows: Vec<u32>,
    estimates: Vec<f32>,
    /// One query's list, followed by the rows that are on offer.
    pooled_rows: Vec<u32>,
    pooled_estimates: Vec<f32>,
    measured: Measured<'a>,
}

impl<'a> Nearest<'a> {
    pub fn new(search: Search<'a>, n_queries: usize) -> Result<Self> {
        let capacity = capacity(search);
        let pool_size = (capacity + MOST_OFFERED).next_multiple_of(8);
        Ok(Self {
            search,
            capacity,
            lists: filled(n_queries, List { length: 0, reach: f64::INFINITY })?,
            rows: filled(n_queries * capacity, 0)?,
            estimates: filled(n_queries * capacity, 0.0)?,
            pooled_rows: filled(pool_size, 0)?,
            pooled_estimates: filled(pool_size + 8, 0.0)?,
            measured: Measured::new(search, pool_size)?,
        })
    }

    pub fn bytes_per_query(search: Search) -> usize {
        size_of::<List>() + 8 * capacity(search)
    }

    /// Shows some rows to the block's query `at`, which is at `position`. If that
    /// tells more, it returns a distance that the query's nearest rows are known to be within.
    #[inline(always)]
    pub fn offer(
        &mut self,
        cpu: impl Cpu,
        (at, position): (usize, &[f64]),
        offer: Offer,
        tolerance: Tolerance,
    ) -> Option<f64> {
        let List { length, reach } = self.lists[at];
        let start = at * self.capacity;
        let n_pooled = length + offer.lanes.count_ones() as usize;
        let is_first_chance = n_pooled >= self.search.count && reach == f64::INFINITY;
        if n_pooled <= self.capacity && !is_first_chance {
            offer.write(&mut self.rows[start + length..], &mut self.estimates[start + length..]);
            self.lists[at].length = n_pooled;
            return None;
        }
        self.pooled_rows[..length].copy_from_slice(&self.rows[start..][..length]);
        self.pooled_estimates[..length].copy_from_slice(&self.estimates[start..][..length]);
        offer.write(&mut self.pooled_rows[length..], &mut self.pooled_estimates[length..]);
        let mut list = self.thin_out(cpu, List { length: n_pooled, reach }, tolerance);
        if list.length > self.capacity {
            list = self.settle_ties(position, list);
        }
        let length = list.length;
        self.rows[start..][..length].copy_from_slice(&self.pooled_rows[..length]);
        self.estimates[start..][..length].copy_from_slice(&self.pooled_estimates[..length]);
        self.lists[at] = list;
        Some(list.reach)
    }

    /// Writes each query's nearest rows, in order.
    #[inline(always)]
    pub fn finish(&mut self, answers: &mut [Answer]) -> Result<()> {
        for (at, answer) in answers.iter_mut().enumerate() {
            self.search.runner.check_row(at, 16 * self.search.count)?;
            let rows = &self.rows[at * self.capacity..][..self.lists[at].length];
            self.measured.answer(rows, answer)?;
        }
        Ok(())
    }

    /// Drops the pooled rows whose estimates show that they are not among the nearest.
    #[inline(always)]
    fn thin_out(&mut self, cpu: impl Cpu, pool: List, tolerance: Tolerance) -> List {
        let estimates = &mut self.pooled_estimates[..];
        // No comparison counts NaN, so it fills up the last register.
        estimates[pool.length..][..8].fill(f32::NAN);
        let blocks = &estimates.as_chunks().0[..pool.length.div_ceil(8)];
        let limit = limit_for(cpu, blocks, self.search.count, pool.length);
        let reach = match tolerance.widen(f64::from(limit).sqrt()) {
            reach if reach <= LARGEST_TRUSTED => reach.min(pool.reach),
            _ => pool.reach,
        };
        let cut = tolerance.widen(reach).powi(2) as f32;
        let rows = &mut self.pooled_rows[..pool.length];
        let mut length = 0;
        for at in 0..pool.length {
            let estimate = estimates[at];
            rows[length] = rows[at];
            estimates[length] = estimate;
            length += usize::from(estimate <= cut);
        }
        List { length, reach }
    }

    /// Where the estimates cannot tell the pooled rows apart, their exact distances do.
    fn settle_ties(&mut self, position: &[f64], pool: List) -> List {
        let nearest = self.measured.nearest(position, &self.pooled_rows[..pool.length]);
        let mut farthest: f64 = 0.0;
        for (at, found) in nearest.iter().enumerate() {
            self.pooled_rows[at] = found.row;
            self.pooled_estimates[at] = found.square as f32;
            farthest = farthest.max(found.square);
        }
        List { length: nearest.len(), reach: farthest.sqrt() }
    }
}

/// A longer list is thinned out less often, but lets the filter pass more rows in between. Wide rows
/// get more room, since their near ties are many, and slow to settle.
fn capacity(search: Search) -> usize {
    search.count + (search.count / 3).max(search.points.width / FEATURES_PER_SPARE_ROW)
}

/// A value that at least `count` of the `n_values` are within, and few more, by bisection.
#[inline(always)]
fn limit_for(cpu: impl Cpu, blocks: &[[f32; 8]], count: usize, n_values: usize) -> f32 {
    let zero = cpu.floats();
    let mut low = 0.0;
    let mut high = greatest_within(cpu, blocks, f32::INFINITY);
    let mut n_within = n_values;
    for _ in 0..MOST_BISECTIONS {
        if n_within <= count + count / 16 {
            break;
        }
        let middle = low / 2.0 + high / 2.0;
        let mut n_below = 0;
        for block in blocks {
            n_below += zero.load(block).at_most(zero.splat(middle)).bits().count_ones() as usize;
        }
        let is_enough = n_below >= count;
        low = std::hint::select_unpredictable(is_enough, low, middle);
        high = std::hint::select_unpredictable(is_enough, middle, high);
        n_within = std::hint::select_unpredictable(is_enough, n_below, n_within);
    }
    greatest_within(cpu, blocks, high)
}

#[inline(always)]
fn greatest_within(cpu: impl Cpu, blocks: &[[f32; 8]], limit: f32) -> f32 {
    let zero = cpu.floats();
    let mut greatest = zero;
    for block in blocks {
        let values = zero.load(block);
        greatest = greatest.max(values.masked(values.at_most(zero.splat(limit))));
    }
    // Numbers that are not negative are in the order of their bits, which compare faster.
    f32::from_bits(greatest.values().map(f32::to_bits).into_iter().fold(0, u32::max))
}
