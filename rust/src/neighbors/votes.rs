//! Averages the neighbours' targets, for one number of neighbours or, by running sums, for many.
//!
//! A neighbour is a *point*: all the training rows that have the same features. One with n
//! observations counts as n neighbours. If fewer are still needed, it gets that share of its weight.

use std::ops::Range;

use crate::checks::ensure_shape;
use crate::error::ensure;
use crate::memory::{filled, refill};
use crate::regress::dot;
use crate::simd::Backend;
use crate::{Result, Runner};

/// Errors are summed over this many queries at a time, whatever the number of threads.
const QUERIES_PER_SUM: usize = 256;
/// What is left of a weight after a subtraction is rounding error, if it is below this share of it.
const ROUNDING: f64 = 1e-9;
/// Sums with a total weight in this range can be squared about as safely as their means.
const SAFELY_SQUARED: Range<f64> = 1e-9..1e9;

/// A table with a row for each point or query. If it has one column, that holds for all.
#[derive(Clone, Copy)]
struct Table<'a> {
    values: &'a [f64],
    width: usize,
}

impl<'a> Table<'a> {
    fn new(values: &'a [f64], n_rows: usize, width: usize) -> Result<Self> {
        let width = if values.len() == n_rows { 1 } else { width };
        ensure_shape(values, n_rows, width)?;
        Ok(Self { values, width })
    }

    #[inline(always)]
    fn row(self, row: usize) -> &'a [f64] {
        &self.values[row * self.width..][..self.width]
    }
}

pub struct Votes<'a> {
    /// For each query, its `n_nearest` points, nearest first, and a factor for each one's weight.
    pub nearest: &'a [i64],
    pub factors: Option<&'a [f64]>,
    pub n_nearest: usize,
    /// For each point, its number of observations.
    pub sizes: &'a [f64],
    /// For each point, `width` weighted sums of its targets, and the weights: one, or one for each.
    pub sums: &'a [f64],
    pub totals: &'a [f64],
    pub width: usize,
}

/// For each query, the training observation that it is, which must not vote.
pub struct LeftOut<'a> {
    /// Its point, or a negative number if that is not among the nearest.
    pub points: &'a [i64],
    pub targets: &'a [f64],
    /// Its weight: one, or one for each target, which is 0 where that is unknown.
    pub weights: &'a [f64],
    /// How much its error counts.
    pub importances: &'a [f64],
    /// The estimates where no neighbour knows a target; 0 by default.
    pub fallbacks: Option<&'a [f64]>,
}

/// One query's running sums, and its own point without it.
#[derive(Default)]
struct Tally {
    sums: Vec<f64>,
    totals: Vec<f64>,
    own_sums: Vec<f64>,
    own_totals: Vec<f64>,
    means: Vec<f64>,
    /// The point that is being added, and how many of its observations have been.
    next: usize,
    used: f64,
}

impl Votes<'_> {
    /// The mean of each query's `count` nearest observations, and `fallback` where they know none.
    pub fn means(
        &self,
        count: f64,
        fallback: &[f64],
        out: &mut [f64],
        runner: &Runner,
    ) -> Result<()> {
        let totals = self.checked_totals()?;
        ensure_shape(out, self.nearest.len() / self.n_nearest, self.width)?;
        ensure_shape(fallback, 1, self.width)?;
        runner.for_rows(out, self.width, self.n_nearest * self.width, |tally, query, out| {
            Tally::start(tally, self.width, totals.width)?;
            self.add(tally, query, count, -1, totals);
            tally.finish(Some(fallback));
            out.copy_from_slice(&tally.means);
            Ok(())
        })
    }

    /// For each of the increasing `counts`, the weighted sums of estimate · target and of estimate².
    pub fn left_out_moments(
        &self,
        counts: &[f64],
        own: &LeftOut,
        runner: &Runner,
    ) -> Result<Vec<[f64; 2]>> {
        let totals = self.checked_totals()?;
        let n_queries = self.nearest.len() / self.n_nearest;
        ensure!(!counts.is_empty(), "no number of neighbours was given");
        ensure_shape(own.points, n_queries, 1)?;
        ensure_shape(own.importances, n_queries, 1)?;
        ensure_shape(own.targets, n_queries, self.width)?;
        ensure_shape(own.fallbacks.unwrap_or(own.targets), n_queries, self.width)?;
        ensure!(own.points.iter().all(|&point| point < self.sizes.len() as i64), "unknown point");
        let weights = Table::new(own.weights, n_queries, self.width)?;
        ensure!(weights.width <= totals.width, "the totals must be as wide as the weights");
        let backend = Backend::current()?;
        let mut parts = filled(n_queries.div_ceil(QUERIES_PER_SUM) * counts.len(), [0.0; 2])?;
        let nanos = QUERIES_PER_SUM * self.n_nearest * self.width;
        runner.for_rows(&mut parts, counts.len(), nanos, |tally, part, moments| {
            for query in (part * QUERIES_PER_SUM..n_queries).take(QUERIES_PER_SUM) {
                runner.check_row(query, self.n_nearest * self.width / 8)?;
                Tally::start(tally, self.width, totals.width)?;
                let targets = &own.targets[query * self.width..][..self.width];
                let fallback = own.fallbacks.map(|all| &all[query * self.width..][..self.width]);
                let point = own.points[query];
                if point >= 0 {
                    let sums = &self.sums[point as usize * self.width..][..self.width];
                    tally.leave_out(sums, totals.row(point as _), targets, weights.row(query));
                }
                backend.vectorize(
                    #[inline(always)]
                    || {
                        let mut taken = 0.0;
                        for (&count, moments) in counts.iter().zip(&mut *moments) {
                            self.add(tally, query, count - taken, point, totals);
                            taken = count;
                            let [product, square] =
                                tally.moments(targets, weights.row(query), fallback);
                            moments[0] += own.importances[query] * product;
                            moments[1] += own.importances[query] * square;
                        }
                    },
                );
            }
            Ok(())
        })?;
        let of_count = |at: usize| parts[at..].iter().step_by(counts.len());
        let add = |sum: [f64; 2], part: &[f64; 2]| [sum[0] + part[0], sum[1] + part[1]];
        Ok((0..counts.len()).map(|at| of_count(at).fold([0.0; 2], add)).collect())
    }

    fn checked_totals(&self) -> Result<Table<'_>> {
        ensure!(self.n_nearest > 0 && self.width > 0, "votes need a neighbour and a target");
        ensure!(!self.nearest.is_empty(), "votes need a query");
        ensure_shape(self.nearest, self.nearest.len() / self.n_nearest, self.n_nearest)?;
        ensure!(self.factors.is_none_or(|all| all.len() == self.nearest.len()), "too few factors");
        let points = 0..self.sizes.len() as i64;
        ensure!(self.nearest.iter().all(|point| points.contains(point)), "unknown point");
        ensure_shape(self.sums, self.sizes.len(), self.width)?;
        Table::new(self.totals, self.sizes.len(), self.width)
    }

    /// Adds the query's next `wanted` observations, of which none is the one left out at `own`.
    #[inline(always)]
    fn add(&self, tally: &mut Tally, query: usize, mut wanted: f64, own: i64, totals: Table) {
        while wanted > 0.0 && tally.next < self.n_nearest {
            let cell = query * self.n_nearest + tally.next;
            let is_own = self.nearest[cell] == own;
            let point = self.nearest[cell] as usize;
            let size = self.sizes[point] - f64::from(is_own);
            let taken = wanted.min(size - tally.used);
            if taken > 0.0 {
                let share = taken / size * self.factors.map_or(1.0, |factors| factors[cell]);
                let (sums, totals) = match is_own {
                    true => (&tally.own_sums[..], &tally.own_totals[..]),
                    false => (&self.sums[point * self.width..][..self.width], totals.row(point)),
                };
                tally.sums.iter_mut().zip(sums).for_each(|(sum, more)| *sum += share * more);
                tally.totals.iter_mut().zip(totals).for_each(|(sum, more)| *sum += share * more);
            }
            if taken < size - tally.used {
                tally.used += taken;
                return;
            }
            wanted -= taken;
            tally.next += 1;
            tally.used = 0.0;
        }
    }
}

impl Tally {
    fn start(&mut self, width: usize, n_totals: usize) -> Result<()> {
        self.next = 0;
        self.used = 0.0;
        refill(&mut self.sums, width, 0.0)?;
        refill(&mut self.means, width, 0.0)?;
        refill(&mut self.totals, n_totals, 0.0)
    }

    fn leave_out(&mut self, sums: &[f64], totals: &[f64], targets: &[f64], weights: &[f64]) {
        let weight = |column: usize| weights[column.min(weights.len() - 1)];
        let rest = |column: usize| {
            let rest = totals[column.min(totals.len() - 1)] - weight(column);
            Some(rest).filter(|&rest| rest > ROUNDING * weight(column))
        };
        let sum = |column: usize| sums[column] - weight(column) * targets[column];
        self.own_totals.clear();
        self.own_totals.extend((0..totals.len()).map(|column| rest(column).unwrap_or(0.0)));
        self.own_sums.clear();
        self.own_sums.extend((0..sums.len()).map(|at| rest(at).map_or(0.0, |_| sum(at))));
    }

    #[inline(always)]
    fn finish(&mut self, fallback: Option<&[f64]>) {
        if let [total] = self.totals[..]
            && total.is_normal()
            && total > 0.0
        {
            self.means.iter_mut().zip(&self.sums).for_each(|(mean, sum)| *mean = sum / total);
            return;
        }
        for (column, mean) in self.means.iter_mut().enumerate() {
            let total = self.totals[column.min(self.totals.len() - 1)];
            let unknown = fallback.map_or(0.0, |values| values[column]);
            *mean = if total > 0.0 { self.sums[column] / total } else { unknown };
        }
    }

    /// Σ mean · target and Σ mean², over the targets that are known.
    #[inline(always)]
    fn moments(&mut self, targets: &[f64], weights: &[f64], fallback: Option<&[f64]>) -> [f64; 2] {
        // With one total, two divisions serve all the columns.
        if let ([total], [weight]) = (&self.totals[..], weights)
            && SAFELY_SQUARED.contains(total)
            && *weight > 0.0
        {
            return [dot(&self.sums, targets) / total, dot(&self.sums, &self.sums) / total.powi(2)];
        }
        self.finish(fallback);
        if weights.len() > 1 || weights[0] <= 0.0 {
            for (mean, &weight) in self.means.iter_mut().zip(weights) {
                *mean = if weight > 0.0 { *mean } else { 0.0 };
            }
        }
        [dot(&self.means, targets), dot(&self.means, &self.means)]
    }
}
