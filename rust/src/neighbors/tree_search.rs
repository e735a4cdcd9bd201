//! Sends queries down the tree in blocks, so that a leaf is fetched once for all that need it.
//!
//! A query's *home* is the leaf that it reaches by always taking the nearest child. Each node first
//! lets the queries search their home child, which tightens their bounds, and only then the others.

use std::ops::Range;

use super::exact::Answer;
use super::nearest::{Nearest, Offer, Tolerance};
use super::precision::Real;
use super::tree::{FAN, LEAF, Ranges, Tree, reduced};
use super::{Search, set_bits};
use crate::Result;
use crate::memory::{collected, filled, reserve};
use crate::simd::{Cpu, Task};

/// The state of a block's queries takes about this many bytes, and stays in the cache.
const BLOCK_BYTES: usize = 1_500_000;
/// For one query: its home, position, tolerance and bound, and its places among the visitors.
const OTHER_BYTES: usize = 64;
const LEAST_QUERIES: usize = 64;

/// A query of a block, and its squared distance from the box that it is about to enter.
type Visitor<T> = (u32, T);

struct Block<'a, T> {
    tree: &'a Tree<T>,
    search: Search<'a>,
    /// Each query's home, in increasing order.
    homes: Vec<u32>,
    positions: Vec<&'a [f64]>,
    coordinates: Vec<T>,
    tolerances: Vec<Tolerance>,
    /// No row or box with a greater squared distance can matter to the query.
    bounds: Vec<T>,
    nearest: Nearest<'a>,
    /// For each level, the visitors of each child.
    visitors: Vec<[Vec<Visitor<T>>; FAN]>,
}

impl<T: Real> Tree<T> {
    pub(super) fn search(&self, search: Search, answers: &mut [Answer]) -> Result<()> {
        let runner = search.runner;
        let mut homes = filled(answers.len(), (0, 0))?;
        runner.for_rows(&mut homes, 1, 300, |query: &mut Vec<T>, row, home| {
            query.clear();
            query.extend(search.frame.place(answers[row].position).map(T::coordinate));
            let leaf = search.backend.run(Descent { tree: self, query });
            home[0] = (leaf as u32, row as u32);
            Ok(())
        })?;
        homes.sort_unstable_by_key(|&(home, _)| home);
        let in_order = homes.iter().map(|&(_, row)| std::mem::take(&mut answers[row as usize]));
        let mut answers = collected(in_order)?;
        let query_bytes =
            Nearest::bytes_per_query(search) + size_of::<T>() * self.width + OTHER_BYTES;
        let most_queries = BLOCK_BYTES.div_ceil(query_bytes);
        let mut blocks = Vec::new();
        let mut rest = &mut answers[..];
        while !rest.is_empty() {
            // With several threads the blocks shrink towards the end, so that the threads end together.
            let size = (rest.len() / (2 * runner.threads() - 1)).max(LEAST_QUERIES);
            let first = homes.len() - rest.len();
            let (block, later) = rest.split_at_mut(size.min(most_queries).min(rest.len()));
            reserve(&mut blocks, 1)?;
            blocks.push((&homes[first..][..block.len()], block));
            rest = later;
        }
        let nanos = 2000 * homes.len() / blocks.len();
        runner.for_each(blocks.into_iter(), nanos, |(), (homes, answers)| {
            let homes = collected(homes.iter().map(|&(home, _)| home))?;
            let positions = collected(answers.iter().map(|answer| answer.position))?;
            let mut block = Block::new(self, search, homes, positions)?;
            block.search_from_home(self.levels.len() - 1, 0, 0..answers.len())?;
            search.backend.vectorize(
                #[inline(always)]
                || block.nearest.finish(answers),
            )
        })
    }

    #[inline(always)]
    fn ranges(&self, level: usize, node: usize) -> &[Ranges<T>] {
        &self.levels[level][node * self.width..][..self.width]
    }
}

impl<'a, T: Real> Block<'a, T> {
    fn new(
        tree: &'a Tree<T>,
        search: Search<'a>,
        homes: Vec<u32>,
        positions: Vec<&'a [f64]>,
    ) -> Result<Self> {
        let mut coordinates = Vec::new();
        reserve(&mut coordinates, homes.len() * tree.width)?;
        for position in &positions {
            coordinates.extend(search.frame.place(position).map(T::coordinate));
        }
        let norms = positions.iter().map(|position| search.frame.norm(position));
        Ok(Self {
            tree,
            search,
            coordinates,
            tolerances: collected(norms.map(|norm| tolerance::<T>(norm, tree.width)))?,
            bounds: filled(homes.len(), T::INFINITY)?,
            nearest: Nearest::new(search, homes.len())?,
            homes,
            positions,
            visitors: tree.levels.iter().map(|_| Default::default()).collect(),
        })
    }

    /// The node, on the level below `level`, that holds a query's home.
    #[inline(always)]
    fn home_below(&self, level: usize, query: usize) -> usize {
        self.homes[query] as usize >> (FAN.ilog2() as usize * level)
    }

    /// Searches a node for the queries whose homes are in it.
    fn search_from_home(&mut self, level: usize, node: usize, own: Range<usize>) -> Result<()> {
        let as_visitors = |queries: Range<usize>| queries.map(|query| (query as u32, T::ZERO));
        let mut start = own.start;
        while start < own.end {
            let child = self.home_below(level, start);
            let end = (start..own.end).find(|&query| self.home_below(level, query) != child);
            let queries = start..end.unwrap_or(own.end);
            start = queries.end;
            match level {
                0 => self.scan(child, &collected(as_visitors(queries))?)?,
                _ => self.search_from_home(level - 1, child, queries)?,
            }
        }
        self.visit(level, node, &collected(as_visitors(own))?)
    }

    /// Searches the children of a node, apart from each visitor's home.
    fn visit(&mut self, level: usize, node: usize, visitors: &[Visitor<T>]) -> Result<()> {
        let mut by_child = std::mem::take(&mut self.visitors[level]);
        by_child.iter_mut().try_for_each(|own| reserve(own, visitors.len()))?;
        let fork = Fork { block: self, level, node, visitors, by_child: &mut by_child };
        self.search.backend.run(fork);
        for (child, own) in (node * FAN..).zip(&mut by_child) {
            match level {
                _ if own.is_empty() => {}
                0 => self.scan(child, own)?,
                _ => self.visit(level - 1, child, own)?,
            }
            own.clear();
        }
        self.visitors[level] = by_child;
        Ok(())
    }

    fn scan(&mut self, leaf: usize, visitors: &[Visitor<T>]) -> Result<()> {
        // Reading the clock takes as long as a few visitors do, unless their lists are long.
        if visitors.len() * self.search.count > 500 || leaf.is_multiple_of(64) {
            self.search.runner.check()?;
        }
        self.search.backend.run(Scan { block: self, leaf, visitors });
        Ok(())
    }

    #[inline(always)]
    fn query(&self, query: usize) -> &[T] {
        &self.coordinates[query * self.tree.width..][..self.tree.width]
    }
}

/// Finds a query's home.
struct Descent<'a, T> {
    tree: &'a Tree<T>,
    query: &'a [T],
}

impl<T: Real> Task for Descent<'_, T> {
    type Output = usize;

    #[inline(always)]
    fn run<C: Cpu>(self, cpu: C) -> usize {
        let mut node = 0;
        for level in (0..self.tree.levels.len()).rev() {
            let squares = T::box_distances(cpu, self.tree.ranges(level, node), self.query);
            let least = reduced(&squares, T::lesser);
            node = node * FAN + T::at_most(cpu, &squares, least).trailing_zeros() as usize;
        }
        node
    }
}

/// Sends each visitor of a node on to the children that may matter to it.
struct Fork<'a, 'b, T> {
    block: &'a Block<'b, T>,
    level: usize,
    node: usize,
    visitors: &'a [Visitor<T>],
    by_child: &'a mut [Vec<Visitor<T>>; FAN],
}

impl<T: Real> Task for Fork<'_, '_, T> {
    type Output = ();

    #[inline(always)]
    fn run<C: Cpu>(self, cpu: C) {
        let Self { block, level, node, visitors, by_child } = self;
        let ranges = block.tree.ranges(level, node);
        let n_children = (block.tree.n_below(level) - node * FAN).min(FAN);
        for &(query, square) in visitors {
            let at = query as usize;
            if square > block.bounds[at] {
                continue;
            }
            let squares = T::box_distances(cpu, ranges, block.query(at));
            let mut children =
                T::at_most(cpu, &squares, block.bounds[at]) & ((1 << n_children) - 1);
            let home = block.home_below(level, at);
            if home / FAN == node {
                children &= !(1 << (home % FAN));
            }
            for child in set_bits(children) {
                by_child[child % FAN].push((query, squares[child % FAN]));
            }
        }
    }
}

/// Shows a leaf's rows to its visitors.
struct Scan<'a, 'b, T> {
    block: &'a mut Block<'b, T>,
    leaf: usize,
    visitors: &'a [Visitor<T>],
}

impl<T: Real> Task for Scan<'_, '_, T> {
    type Output = ();

    #[inline(always)]
    fn run<C: Cpu>(self, cpu: C) {
        let Self { block, leaf, visitors } = self;
        let tree = block.tree;
        let mut estimates = [0.0; LEAF];
        let columns = &tree.leaves[leaf * tree.width..][..tree.width];
        let rows = &tree.order[leaf * LEAF..tree.order.len().min((leaf + 1) * LEAF)];
        for &(query, square) in visitors {
            let at = query as usize;
            if square > block.bounds[at] {
                continue;
            }
            let lanes =
                T::rows_within(cpu, columns, block.query(at), block.bounds[at], &mut estimates);
            if lanes == 0 {
                continue;
            }
            let lanes = lanes & u64::MAX >> (LEAF - rows.len());
            let offer = Offer { rows, estimates: &estimates, lanes };
            let tolerance = block.tolerances[at];
            if let Some(reach) =
                block.nearest.offer(cpu, (at, block.positions[at]), offer, tolerance)
            {
                block.bounds[at] = T::of(tolerance.widen(reach).powi(2));
            }
        }
    }
}

/// Rounding moves a point by at most ε/2 of its norm, and a row's norm is at most the query's plus
/// their distance. Summing the squares, and keeping the sum in single precision, adds a relative
/// error of about ε/2 for each feature. All the terms are at least doubled, which covers the errors
/// of second order.
fn tolerance<T: Real>(query_norm: f64, width: usize) -> Tolerance {
    Tolerance {
        absolute: 4.0 * T::EPSILON * query_norm,
        relative: f64::from(f32::EPSILON) * (width + 8) as f64,
    }
}
