//! A k-d tree laid out for vector instructions: leaves of 64 rows, and 16 children to a node.
//!
//! It needs no pointers. Leaf i holds the rows from 64·i in `order`, and the children of node i are
//! those from 16·i on the level below. Every node keeps its children's tight bounding boxes.

use super::precision::Real;
use super::{Frame, Points, exact::squared_distance};
use crate::memory::{filled, tabulated};
use crate::{Result, Runner};

pub(super) const LEAF: usize = crate::simd::SCANNED_ROWS;
pub(super) const FAN: usize = 16;
/// The feature to split on is chosen on this many rows.
const SPLIT_SAMPLE: usize = 24;
/// Single precision resolves a leaf whose size is at least this share of its distance from the
/// centre, with three digits to spare.
const LEAST_RELATIVE_SIZE: f64 = 1e-4;

/// One feature's range in each child of a node. A missing child has an empty range.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub(super) struct Ranges<T> {
    pub low: [T; FAN],
    pub high: [T; FAN],
}

/// One feature of a leaf's rows.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub(super) struct Column<T>(pub [T; LEAF]);

pub(super) struct Tree<T> {
    pub width: usize,
    pub order: Vec<u32>,
    /// `width` columns for each leaf. The last leaf is filled up with copies of its last row.
    pub leaves: Vec<Column<T>>,
    /// From the leaves' parents up to the root: `width` ranges for each node.
    pub levels: Vec<Vec<Ranges<T>>>,
}

impl<T: Real> Tree<T> {
    pub fn new(points: Points, order: Vec<u32>, frame: &Frame, runner: &Runner) -> Result<Self> {
        let width = points.width;
        let n_leaves = order.len().div_ceil(LEAF);
        let mut leaves = filled(n_leaves * width, Column([T::ZERO; LEAF]))?;
        runner.for_rows(&mut leaves, width, 4 * LEAF * width, |(), leaf, columns| {
            for lane in 0..LEAF {
                let row = order[(leaf * LEAF + lane).min(order.len() - 1)];
                for (column, value) in columns.iter_mut().zip(frame.place(points.row(row as _))) {
                    column.0[lane] = T::coordinate(value);
                }
            }
            Ok(())
        })?;
        let mut levels = vec![parents(&leaves, width, |column| [&column.0, &column.0], runner)?];
        while let Some(below) = levels.last().filter(|level| level.len() > width) {
            levels.push(parents(below, width, |ranges| [&ranges.low, &ranges.high], runner)?);
        }
        Ok(Self { width, order, leaves, levels })
    }

    /// How many children the nodes of a level have in all.
    pub fn n_below(&self, level: usize) -> usize {
        self.order.len().div_ceil(LEAF << (FAN.ilog2() as usize * level))
    }
}

/// The level above `children`. `ends` gives the values whose least and greatest bound a child.
fn parents<T: Real, C, const N: usize>(
    children: &[C],
    width: usize,
    ends: impl Fn(&C) -> [&[T; N]; 2],
    runner: &Runner,
) -> Result<Vec<Ranges<T>>> {
    let empty = Ranges { low: [T::INFINITY; FAN], high: [T::ZERO - T::INFINITY; FAN] };
    let mut level = filled((children.len() / width).div_ceil(FAN) * width, empty)?;
    for (child, features) in children.chunks(width).enumerate() {
        runner.check_row(child, N * width)?;
        for (ranges, feature) in level[child / FAN * width..].iter_mut().zip(features) {
            let [lows, highs] = ends(feature);
            ranges.low[child % FAN] = reduced(lows, T::lesser);
            ranges.high[child % FAN] = reduced(highs, T::greater);
        }
    }
    Ok(level)
}

/// In eight lanes, which the compiler can keep in a register.
#[inline(always)]
pub(super) fn reduced<T: Real, const N: usize>(values: &[T; N], pick: impl Fn(T, T) -> T) -> T {
    let blocks = values.as_chunks::<8>().0;
    let lanes = blocks.iter().fold(blocks[0], |a, b| std::array::from_fn(|i| pick(a[i], b[i])));
    lanes.into_iter().fold(lanes[0], &pick)
}

/// The rows, leaf by leaf. Every span is halved at the median of its widest feature.
pub(super) fn leaf_order(points: Points, runner: &Runner) -> Result<Vec<u32>> {
    let mut keyed = tabulated(points.len(), |row| (0.0, row as u32), runner)?;
    let mut span = points.len().next_power_of_two();
    // Level by level, until there are enough spans to share among the threads.
    while span > LEAF && points.len() / span < 4 * runner.threads() {
        runner.for_each(keyed.chunks_mut(span), 10 * span, |(), rows| {
            halve(points, rows, span, runner)
        })?;
        span /= 2;
    }
    runner.for_each(keyed.chunks_mut(span), 50 * span, |(), rows| {
        divide(points, rows, span, runner)
    })?;
    tabulated(keyed.len(), |at| keyed[at].1, runner)
}

/// Down to the leaves. Depth first, so that the rows of a small span are fetched only once.
fn divide(points: Points, rows: &mut [(f64, u32)], span: usize, runner: &Runner) -> Result<()> {
    if span <= LEAF {
        return Ok(());
    }
    halve(points, rows, span, runner)?;
    rows.chunks_mut(span / 2).try_for_each(|half| divide(points, half, span / 2, runner))
}

fn halve(points: Points, rows: &mut [(f64, u32)], span: usize, runner: &Runner) -> Result<()> {
    if rows.len() <= span / 2 {
        return Ok(());
    }
    let feature = widest_feature(points, rows);
    for part in runner.strides(rows.len()) {
        for (key, row) in &mut rows[part?] {
            *key = points.row(*row as usize)[feature];
        }
    }
    rows.select_nth_unstable_by(span / 2, |a, b| f64::total_cmp(&a.0, &b.0));
    Ok(())
}

/// By the mean absolute difference between sampled rows, which an outlier sways less than a range.
fn widest_feature(points: Points, rows: &[(f64, u32)]) -> usize {
    let mut spreads = vec![0.0; points.width];
    let mut previous = points.row(rows[rows.len() - 1].1 as usize);
    let first = points.row(rows[0].1 as usize);
    for &(_, row) in rows.iter().step_by(rows.len().div_ceil(SPLIT_SAMPLE)) {
        let point = points.row(row as usize);
        for (feature, spread) in spreads.iter_mut().enumerate() {
            // Against the first row too, since in sorted rows the neighbours differ little.
            *spread += (point[feature] - previous[feature]).abs();
            *spread += (point[feature] - first[feature]).abs();
        }
        previous = point;
    }
    (0..points.width).max_by(|&a, &b| spreads[a].total_cmp(&spreads[b])).unwrap_or(0)
}

pub(super) fn needs_double_precision(points: Points, order: &[u32], frame: &Frame) -> bool {
    let leaves = order.chunks(LEAF).step_by(order.len().div_ceil(LEAF * 32));
    let n_sampled = leaves.len();
    let is_too_small = |leaf: &&[u32]| {
        let [first, last] = [leaf[0], leaf[leaf.len() - 1]].map(|row| points.row(row as usize));
        squared_distance(first, last, frame.scale).sqrt() < LEAST_RELATIVE_SIZE * frame.norm(first)
    };
    4 * leaves.filter(is_too_small).count() > n_sampled
}
