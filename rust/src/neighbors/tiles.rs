//! Brute force for many features, on coordinates rounded to 16-bit integers.
//!
//! Processors multiply twice as many of those as of single-precision numbers, and their sums are
//! exact. Points outside a ball around the centre are first moved onto its surface. That can only
//! shorten distances, so an outlier costs the others no precision, and the filter stays a bound.
//!
//! On most backends, Winograd's inner product halves the multiplications again. With the features in
//! two halves, P(x, y) = (x₀ + y₁)·(x₁ + y₀) = x·y + x₀·x₁ + y₀·y₁. As with the plain inner product,
//! |x − y|² = P(x, x) + P(y, y) − 2P(x, y). The first two, the rows' *own terms*, are computed once.

use std::ops::RangeInclusive;

use wide::bytemuck::cast;
use wide::i32x4;

use super::exact::{Answer, squared_distance};
use super::nearest::{Nearest, Offer, Tolerance};
use super::{Frame, Points, Search, TOO_LARGE, median, set_bits};
use crate::checks::all_finite;
use crate::error::ensure;
use crate::memory::{filled, refill};
use crate::simd::{Backend, Cpu, PRODUCT_LEFT as GROUP, PRODUCT_RIGHT as PANEL, Pair, Quads, Task};
use crate::{Result, Runner};

/// After rounding no norm exceeds this, so the sum of two coordinates fits 16 bits.
const LARGEST_NORM: f64 = 16_383.0;
/// The ball holds the sampled rows up to this many times their median norm, and a little more.
const MOST_TIMES_MEDIAN: f64 = 4.0;
const SPARE_RADIUS: f64 = 1.1;
/// With any radius in this range, the square of a step is a normal number in single precision.
const RADII: RangeInclusive<f64> = 1e-12..=1e12;
/// A block of queries takes about this many bytes, and stays in the cache. Each block reads all the rows.
const BLOCK_BYTES: usize = 800_000;

/// Four neighbouring features of one row, as a pair from each half.
type Quad = [Pair; 2];

/// Turns a row into integers.
struct Rounding {
    /// The ball's radius, in the frame's unit.
    radius: f64,
    /// Integer steps in that unit.
    steps: f64,
    /// The most that rounding two points can change their distance, in steps: ½·√width each.
    error: f64,
    uses_winograd: bool,
}

#[derive(Clone, Copy, Default)]
struct Rounded {
    own_term: i32,
    /// Then the integers give only a lower bound on its distances.
    is_moved: bool,
}

/// What `Rounded` has, for each row of a panel.
#[derive(Clone, Copy, Default)]
struct PanelTerms {
    own_terms: [i32; PANEL],
    moved_lanes: u32,
}

/// It starts on a cache line, so that no load straddles two.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Aligned(Quads<PANEL>);

pub(super) struct Tiles {
    rounding: Rounding,
    /// For each panel of rows and each four features, the rows' values.
    panels: Vec<Aligned>,
    terms: Vec<PanelTerms>,
    n_quads: usize,
}

impl Rounding {
    fn of(points: Points, frame: &Frame, backend: Backend) -> Self {
        let norms = points.sample().map(|row| frame.norm(row));
        let norms: Vec<f64> = norms.filter(|norm| norm.is_normal()).collect();
        let largest = norms.iter().copied().fold(0.0, f64::max);
        let radius = match norms.is_empty() {
            true => 1.0,
            false => SPARE_RADIUS * largest.min(MOST_TIMES_MEDIAN * median(norms)),
        };
        let radius = radius.clamp(*RADII.start(), *RADII.end());
        // One more step covers the rounding errors of the floating-point arithmetic.
        let error = (points.width as f64).sqrt() + 1.0;
        let steps = (LARGEST_NORM - error / 2.0).max(0.0) / radius;
        Self { radius, steps, error, uses_winograd: backend.uses_winograd() }
    }

    #[inline(always)]
    fn apply(&self, row: &[f64], frame: &Frame, quads: &mut [Quad]) -> Rounded {
        // Adding this leaves the nearest integer in the low bits.
        const SHIFT: f64 = 1.5 * (1u64 << 52) as f64;
        let norm = frame.norm(row);
        let values = quads.as_flattened_mut().as_flattened_mut();
        if norm.is_finite() {
            let factor = self.steps * (self.radius / norm).min(1.0);
            for (rounded, value) in values.iter_mut().zip(frame.place(row)) {
                *rounded = (value * factor + SHIFT).to_bits() as i16;
            }
        } else {
            // Every finite distance from this row is so large that the filter passes all rows.
            values.fill(0);
        }
        let square = |value: i16| i32::from(value).pow(2);
        let own_term = match self.uses_winograd {
            true => quads.iter().map(|[a, b]| square(a[0] + b[0]) + square(a[1] + b[1])).sum(),
            false => values.iter().map(|&value| square(value)).sum(),
        };
        Rounded { own_term, is_moved: norm > self.radius || norm.is_nan() }
    }

    /// The greatest squared distance in steps that a row within `distance` can have.
    #[inline(always)]
    fn bound(&self, distance: f64) -> i32 {
        ((distance * self.steps + self.error).powi(2) + 1.0).min(i32::MAX.into()) as i32
    }

    /// Of the squares, once they are in the frame's unit and in single precision.
    fn tolerance(&self) -> Tolerance {
        Tolerance { absolute: self.error / self.steps, relative: 4.0 * f64::from(f32::EPSILON) }
    }
}

impl PanelTerms {
    /// A query's squared distances from the rows.
    #[inline(always)]
    fn squares(&self, own_term: i32, products: [i32; PANEL]) -> [i32; PANEL] {
        let mut squares = self.own_terms;
        for (square, product) in squares.iter_mut().zip(products) {
            // The partial sums may overflow, but the distance fits.
            *square = square.wrapping_add(own_term).wrapping_sub(product.wrapping_mul(2));
        }
        squares
    }
}

/// A bit for each square that is within the bound. The compiler would take them one by one.
#[inline(always)]
fn lanes_within(squares: [i32; PANEL], bound: i32) -> u32 {
    let blocks: [i32x4; PANEL / 4] = cast(squares);
    let mut beyond = 0;
    for (block, squares) in blocks.into_iter().enumerate() {
        beyond |= squares.simd_gt(i32x4::splat(bound)).to_bitmask() << (4 * block);
    }
    !beyond
}

#[inline(always)]
fn set_lane<const N: usize>(quads: &mut Quads<N>, lane: usize, quad: Quad) {
    quads[0][lane] = quad[0];
    quads[1][lane] = quad[1];
}

impl Tiles {
    pub fn new(points: Points, frame: &Frame, backend: Backend, runner: &Runner) -> Result<Self> {
        let rounding = Rounding::of(points, frame, backend);
        let n_quads = points.width.div_ceil(4);
        let n_panels = points.len().div_ceil(PANEL);
        let mut panels = filled(n_panels * n_quads, Aligned(Default::default()))?;
        let mut terms = filled(n_panels, PanelTerms::default())?;
        let tasks = panels.chunks_mut(n_quads).zip(&mut terms).enumerate();
        runner.for_each(tasks, PANEL * points.width, |quads, (number, (panel, terms))| {
            refill(quads, n_quads, Quad::default())?;
            for (lane, row) in (number * PANEL..points.len()).take(PANEL).enumerate() {
                let rounded = backend.vectorize(
                    #[inline(always)]
                    || rounding.apply(points.row(row), frame, quads),
                );
                // Checked here, while the row is in the cache. A row with NaN or infinity has such a
                // norm too, and so counts as moved.
                ensure!(!rounded.is_moved || all_finite(points.row(row)), "{TOO_LARGE}");
                terms.own_terms[lane] = rounded.own_term;
                terms.moved_lanes |= u32::from(rounded.is_moved) << lane;
                for (lanes, &quad) in panel.iter_mut().zip(&*quads) {
                    set_lane(&mut lanes.0, lane, quad);
                }
            }
            Ok(())
        })?;
        Ok(Self { rounding, panels, terms, n_quads })
    }

    pub fn search(&self, search: Search, answers: &mut [Answer]) -> Result<()> {
        let runner = search.runner;
        let size = (BLOCK_BYTES / (8 * self.n_quads).max(Nearest::bytes_per_query(search)))
            .min(answers.len().div_ceil(runner.threads()));
        let size = size.max(1).next_multiple_of(GROUP);
        let nanos = size * search.points.values.len() / 100;
        runner.for_each(answers.chunks_mut(size), nanos, |(), answers| {
            search.backend.run(Block { tiles: self, search, answers })
        })
    }
}

struct Block<'a, 'b> {
    tiles: &'a Tiles,
    search: Search<'a>,
    answers: &'a mut [Answer<'b>],
}

impl Task for Block<'_, '_> {
    type Output = Result<()>;

    #[inline(always)]
    fn run<C: Cpu>(self, cpu: C) -> Result<()> {
        let Self { tiles, search, answers } = self;
        let Tiles { rounding, n_quads, .. } = tiles;
        let n_queries = answers.len();
        let mut groups = filled(n_queries.div_ceil(GROUP) * n_quads, Quads::<GROUP>::default())?;
        let mut queries = filled(n_queries, Rounded::default())?;
        let mut quads = filled(*n_quads, Quad::default())?;
        for (at, rounded) in queries.iter_mut().enumerate() {
            *rounded = rounding.apply(answers[at].position, search.frame, &mut quads);
            for (lanes, &quad) in groups[at / GROUP * n_quads..].iter_mut().zip(&quads) {
                set_lane(lanes, at % GROUP, quad);
            }
        }
        let mut nearest = Nearest::new(search, n_queries)?;
        let mut bounds = filled(n_queries, i32::MAX)?;
        let tolerance = rounding.tolerance();
        let squared_step = rounding.steps.powi(-2) as f32;
        for (number, (panel, terms)) in tiles.panels.chunks(*n_quads).zip(&tiles.terms).enumerate()
        {
            search.runner.check_row(number, n_queries * (PANEL + n_quads / 8))?;
            let n_rows = (search.points.len() - number * PANEL).min(PANEL);
            let rows: [u32; PANEL] = std::array::from_fn(|lane| (number * PANEL + lane) as u32);
            for (start, group) in (0..).step_by(GROUP).zip(groups.chunks(*n_quads)) {
                let products = cpu.products(group, panel.iter().map(|lanes| &lanes.0));
                for (at, products) in (start..n_queries).zip(products) {
                    let squares = terms.squares(queries[at].own_term, products);
                    if squares.into_iter().fold(i32::MAX, i32::min) > bounds[at] {
                        continue;
                    }
                    let lanes = lanes_within(squares, bounds[at]) & u32::MAX >> (32 - n_rows);
                    if lanes == 0 {
                        continue;
                    }
                    let position = answers[at].position;
                    let mut estimates = squares.map(|square| square as f32 * squared_step);
                    let moved = if queries[at].is_moved { u32::MAX } else { terms.moved_lanes };
                    for lane in set_bits((lanes & moved).into()) {
                        let row = search.points.row(rows[lane] as usize);
                        estimates[lane] =
                            squared_distance(row, position, search.frame.scale) as f32;
                    }
                    let offer = Offer { rows: &rows, estimates: &estimates, lanes: lanes.into() };
                    if let Some(reach) = nearest.offer(cpu, (at, position), offer, tolerance) {
                        bounds[at] = rounding.bound(reach);
                    }
                }
            }
        }
        nearest.finish(answers)
    }
}
