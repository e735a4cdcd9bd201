//! Brute force for many features, on coordinates rounded to 16-bit integers.
//!
//! Processors multiply twice as many of those as of single-precision numbers, and their sums are
//! exact. Points outside a ball around the centre are first moved onto its surface. That can only
//! shorten distances, so an outlier costs the others no precision, and the filter stays a bound.

use super::nearest::{Found, Nearest};
use super::{Frame, Points, Search, at_most, median, set_bits};
use crate::memory::{collected, filled, refill};
use crate::simd::{Backend, Cpu, PRODUCT_LEFT as GROUP, PRODUCT_RIGHT as PANEL, Pair, Task};
use crate::{Result, Runner};

/// After rounding no norm exceeds this, so a squared distance, at most (2 · norm)², fits 31 bits.
const LARGEST_NORM: f64 = 23_000.0;
/// The ball holds the sampled rows up to this many times their median norm, and a little more.
const MOST_TIMES_MEDIAN: f64 = 4.0;
const SPARE_RADIUS: f64 = 1.1;
/// A block of queries takes about this many bytes, and stays in the second-level cache.
const BLOCK_BYTES: usize = 200_000;

/// Turns a row into integers.
struct Rounding {
    /// The ball's radius, in the frame's unit.
    radius: f64,
    /// Integer steps in that unit.
    steps: f64,
    /// The most that rounding two points can add to their distance, in steps: ½·√width each.
    error: f64,
}

pub(super) struct Tiles {
    rounding: Rounding,
    /// For each panel of rows and each pair of features, the rows' values.
    panels: Vec<[Pair; PANEL]>,
    squared_norms: Vec<[i32; PANEL]>,
    n_pairs: usize,
}

impl Rounding {
    fn of(points: Points, frame: &Frame) -> Self {
        let norms = points.sample().map(|row| frame.norm(row));
        let norms: Vec<f64> = norms.filter(|norm| norm.is_normal()).collect();
        let largest = norms.iter().copied().fold(0.0, f64::max);
        let radius = match norms.is_empty() {
            true => 1.0,
            false => SPARE_RADIUS * largest.min(MOST_TIMES_MEDIAN * median(norms)),
        };
        // One more step covers the rounding errors of the floating-point arithmetic.
        let error = (points.width as f64).sqrt() + 1.0;
        Self { radius, steps: (LARGEST_NORM - error / 2.0).max(0.0) / radius, error }
    }

    /// Writes the row's pairs, and returns their squared norm.
    #[inline(always)]
    fn apply(&self, row: &[f64], frame: &Frame, pairs: &mut [Pair]) -> i32 {
        // Adding this leaves the nearest integer in the low bits.
        const SHIFT: f64 = 1.5 * (1u64 << 52) as f64;
        let norm = frame.norm(row);
        let values = pairs.as_flattened_mut();
        if norm.is_finite() {
            let factor = self.steps * (self.radius / norm).min(1.0);
            for (rounded, value) in values.iter_mut().zip(frame.place(row)) {
                *rounded = (value * factor + SHIFT).to_bits() as i16;
            }
        } else {
            // Every finite distance from this row is so large that the filter passes all rows.
            values.fill(0);
        }
        values.iter().map(|&value| i32::from(value).pow(2)).sum()
    }

    /// The greatest squared distance in steps that a row within `distance` can have.
    #[inline(always)]
    fn bound(&self, distance: f64) -> i32 {
        ((distance * self.steps + self.error).powi(2) + 1.0).min(i32::MAX.into()) as i32
    }
}

impl Tiles {
    pub fn new(points: Points, frame: &Frame, backend: Backend, runner: &Runner) -> Result<Self> {
        let rounding = Rounding::of(points, frame);
        let n_pairs = points.width.div_ceil(2);
        let n_panels = points.len().div_ceil(PANEL);
        let mut panels = filled(n_panels * n_pairs, [[0; 2]; PANEL])?;
        let mut squared_norms = filled(n_panels, [0; PANEL])?;
        let tasks = panels.chunks_mut(n_pairs).zip(&mut squared_norms).enumerate();
        runner.for_each(tasks, PANEL * points.width, |pairs, (number, (panel, norms))| {
            refill(pairs, n_pairs, [0; 2])?;
            for (lane, row) in (number * PANEL..points.len()).take(PANEL).enumerate() {
                norms[lane] = backend.vectorize(
                    #[inline(always)]
                    || rounding.apply(points.row(row), frame, pairs),
                );
                panel.iter_mut().zip(&*pairs).for_each(|(lanes, &pair)| lanes[lane] = pair);
            }
            Ok(())
        })?;
        Ok(Self { rounding, panels, squared_norms, n_pairs })
    }

    /// Fills `found`, and returns the query that each of its rows is for.
    pub fn search(&self, search: Search, found: &mut [Found]) -> Result<Vec<u32>> {
        let Search { queries, count, runner, .. } = search;
        let size = (BLOCK_BYTES / (4 * self.n_pairs).max(Nearest::bytes_per_query(count)))
            .min(queries.len().div_ceil(runner.threads()));
        let size = size.max(1).next_multiple_of(GROUP);
        let nanos = size * search.points.values.len() / 100;
        runner.for_each(
            found.chunks_mut(size * count).enumerate(),
            nanos,
            |(), (block, found)| {
                search.backend.run(Block { tiles: self, search, first: block * size, found })
            },
        )?;
        collected(0..queries.len() as u32)
    }
}

struct Block<'a> {
    tiles: &'a Tiles,
    search: Search<'a>,
    first: usize,
    found: &'a mut [Found],
}

impl Task for Block<'_> {
    type Output = Result<()>;

    #[inline(always)]
    fn run<C: Cpu>(self, cpu: C) -> Result<()> {
        let Self { tiles, search, first, found } = self;
        let Tiles { rounding, n_pairs, .. } = tiles;
        let n_queries = found.len() / search.count;
        let mut groups = filled(n_queries.div_ceil(GROUP) * n_pairs, [[0; 2]; GROUP])?;
        let mut squared_norms = filled(n_queries, 0)?;
        let mut pairs = filled(*n_pairs, [0; 2])?;
        for (query, norm) in squared_norms.iter_mut().enumerate() {
            *norm = rounding.apply(search.queries.row(first + query), search.frame, &mut pairs);
            for (lanes, &pair) in groups[query / GROUP * n_pairs..].iter_mut().zip(&pairs) {
                lanes[query % GROUP] = pair;
            }
        }
        let mut nearest = Nearest::new(search, n_queries)?;
        let mut bounds = filled(n_queries, i32::MAX)?;
        let panels = tiles.panels.chunks(*n_pairs).zip(&tiles.squared_norms);
        for (number, (panel, row_norms)) in panels.enumerate() {
            search.runner.check_row(number, n_queries * (PANEL + n_pairs / 8))?;
            let n_rows = (search.points.len() - number * PANEL).min(PANEL);
            for (start, group) in (0..).step_by(GROUP).zip(groups.chunks(*n_pairs)) {
                for (query, products) in (start..n_queries).zip(cpu.products(group, panel)) {
                    let mut squares = [0; PANEL];
                    for (lane, square) in squares.iter_mut().enumerate() {
                        *square = row_norms[lane] + squared_norms[query] - 2 * products[lane];
                    }
                    let lanes = at_most(&squares, bounds[query]) & u32::MAX >> (32 - n_rows);
                    if lanes != 0 {
                        let rows =
                            set_bits(lanes.into()).map(|lane| (number * PANEL + lane) as u32);
                        let distance =
                            nearest.offer(query, search.queries.row(first + query), rows);
                        bounds[query] = rounding.bound(distance);
                    }
                }
            }
        }
        nearest.finish(found)
    }
}
