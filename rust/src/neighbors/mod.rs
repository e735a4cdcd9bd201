//! Exact nearest neighbours under the Euclidean distance.
//!
//! A *filter* estimates each distance, with a known tolerance, in cheap arithmetic: a k-d tree in single precision
//! for few features, and tiles of 16-bit integers for many. Whatever it cannot rule out is measured
//! again in double precision. So the result is that of brute force, on every backend.

mod exact;
mod nearest;
mod precision;
mod tiles;
mod tree;
mod tree_search;
mod votes;

pub use votes::{LeftOut, Votes};

use crate::checks::{all_finite, ensure_shape};
use crate::error::ensure;
use crate::memory::collected;
use crate::simd::Backend;
use crate::{Result, Runner};
use exact::Answer;
use tiles::Tiles;
use tree::Tree;

/// Past this many features a tree prunes too little to make up for its slower scan.
const MOST_TREE_FEATURES: usize = 24;
/// The centre and the unit come from a sample of about this many rows.
const SAMPLED_ROWS: usize = 128;
/// This many values are a task for one thread, at about a nanosecond each.
const CHECKED_AT_ONCE: usize = 1 << 17;

/// Rows of `width` finite numbers.
#[derive(Clone, Copy)]
pub struct Points<'a> {
    values: &'a [f64],
    width: usize,
}

impl<'a> Points<'a> {
    pub fn new(values: &'a [f64], width: usize) -> Result<Self> {
        ensure!(width > 0, "a point needs at least one feature");
        ensure_shape(values, values.len() / width, width)?;
        ensure!(values.len() / width < 1 << 31, "a search takes up to 2³¹ rows");
        Ok(Self { values, width })
    }

    fn len(self) -> usize {
        self.values.len() / self.width
    }

    #[inline(always)]
    fn row(self, row: usize) -> &'a [f64] {
        &self.values[row * self.width..][..self.width]
    }

    fn sample(self) -> impl Iterator<Item = &'a [f64]> {
        self.values.chunks(self.width).step_by(self.len().div_ceil(SAMPLED_ROWS))
    }

    fn ensure_finite(self, runner: &Runner) -> Result<()> {
        runner.for_each(self.values.chunks(CHECKED_AT_ONCE), CHECKED_AT_ONCE, |(), part| {
            ensure!(all_finite(part), "{TOO_LARGE}");
            Ok(())
        })
    }
}

const TOO_LARGE: &str = "X holds values so large that distances overflow; scale them down.";

/// The filters measure from the middle of the data, in a unit near its typical size, since their
/// precision is relative to those. Medians give both, so that outliers set neither.
struct Frame {
    centre: Vec<f64>,
    /// A power of two, so that multiplying by it is exact.
    scale: f64,
}

impl Frame {
    fn of(points: Points) -> Result<Self> {
        let sample: Vec<_> = points.sample().collect();
        let middle = |feature: usize| median(sample.iter().map(|row| row[feature]).collect());
        let centre = collected((0..points.width).map(middle))?;
        let size = |row: &&[f64]| {
            row.iter().zip(&centre).fold(0.0, |most, (x, c)| f64::max(most, (x - c).abs()))
        };
        let sizes: Vec<f64> = sample.iter().map(size).filter(|&size| size > 0.0).collect();
        let typical = if sizes.is_empty() { 1.0 } else { median(sizes) };
        let scale = 2f64.powi(-(typical.log2().clamp(-1000.0, 1000.0) as i32));
        Ok(Self { centre, scale })
    }

    #[inline(always)]
    fn place(&self, row: &[f64]) -> impl Iterator<Item = f64> {
        row.iter().zip(&self.centre).map(|(x, centre)| (x - centre) * self.scale)
    }

    /// The distance from the centre, in the frame's unit.
    #[inline(always)]
    fn norm(&self, row: &[f64]) -> f64 {
        exact::squared_distance(row, &self.centre, self.scale).sqrt()
    }
}

fn median(mut values: Vec<f64>) -> f64 {
    let middle = values.len() / 2;
    *values.select_nth_unstable_by(middle, f64::total_cmp).1
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Method {
    Auto,
    Tree,
    Tiles,
}

enum Filter {
    Tree(Tree<f32>),
    /// For tight clusters that lie far apart, which single precision cannot resolve.
    PreciseTree(Tree<f64>),
    Tiles(Tiles),
}

/// It does not keep the points, so each search is given them again.
pub struct Index {
    frame: Frame,
    filter: Filter,
    n_rows: usize,
    /// The tiles suit only the backend that they were made for.
    backend: Backend,
}

/// What the filters need for one search.
#[derive(Clone, Copy)]
struct Search<'a> {
    points: Points<'a>,
    frame: &'a Frame,
    count: usize,
    backend: Backend,
    runner: &'a Runner<'a>,
}

impl Index {
    pub fn new(points: Points, method: Method, backend: Backend, runner: &Runner) -> Result<Self> {
        ensure!(points.len() > 0, "an index needs at least one row");
        let frame = Frame::of(points)?;
        let is_narrow = points.width <= MOST_TREE_FEATURES;
        let filter = if method == Method::Tree || method == Method::Auto && is_narrow {
            points.ensure_finite(runner)?;
            let order = tree::leaf_order(points, runner)?;
            if tree::needs_double_precision(points, &order, &frame) {
                Filter::PreciseTree(Tree::new(points, order, &frame, runner)?)
            } else {
                Filter::Tree(Tree::new(points, order, &frame, runner)?)
            }
        } else {
            Filter::Tiles(Tiles::new(points, &frame, backend, runner)?)
        };
        Ok(Self { frame, filter, n_rows: points.len(), backend })
    }

    /// Fills a row of `distances` and of `rows` for each query, nearest first. Among equal distances
    /// the point with the smaller coordinates comes first, so the order of the rows does not matter.
    pub fn search(
        &self,
        points: Points,
        queries: Points,
        (distances, rows): (&mut [f64], &mut [i64]),
        runner: &Runner,
    ) -> Result<()> {
        let width = self.frame.centre.len();
        ensure_shape(points.values, self.n_rows, width)?;
        ensure_shape(queries.values, queries.len(), width)?;
        if queries.len() == 0 {
            return Ok(());
        }
        let count = distances.len() / queries.len();
        ensure!((1..=self.n_rows).contains(&count), "cannot find {count} of {} rows", self.n_rows);
        ensure_shape(distances, queries.len(), count)?;
        ensure_shape(rows, queries.len(), count)?;
        queries.ensure_finite(runner)?;

        let search = Search { points, frame: &self.frame, count, backend: self.backend, runner };
        let places = distances.chunks_mut(count).zip(rows.chunks_mut(count));
        let answers = queries.values.chunks(width).zip(places);
        let mut answers = collected(answers.map(|(position, (distances, rows))| Answer {
            position,
            distances,
            rows,
        }))?;
        match &self.filter {
            Filter::Tree(tree) => tree.search(search, &mut answers),
            Filter::PreciseTree(tree) => tree.search(search, &mut answers),
            Filter::Tiles(tiles) => tiles.search(search, &mut answers),
        }
    }
}

#[inline(always)]
fn set_bits(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (bits != 0).then(|| bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        lowest
    })
}
