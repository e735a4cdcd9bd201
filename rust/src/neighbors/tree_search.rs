//! Sends queries down the tree in blocks, so that a leaf is fetched once for all that need it.
//!
//! A query's *home* is the leaf that it reaches by always taking the nearest child. Each node first
//! lets the queries search their home child, which tightens their bounds, and only then the others.

use std::ops::Range;

use super::nearest::{Found, Nearest};
use super::precision::Real;
use super::tree::{FAN, LEAF, Ranges, Tree};
use super::{Search, at_most, set_bits};
use crate::Result;
use crate::memory::{collected, filled, reserve};
use crate::simd::{Cpu, Task};

/// The state of a block's queries takes about this many bytes, and stays in the cache.
const BLOCK_BYTES: usize = 1_500_000;
const LEAST_QUERIES: usize = 64;

/// A query of a block, and its squared distance from the box that it is about to enter.
type Visitor<T> = (u32, T);

struct Block<'a, T> {
    tree: &'a Tree<T>,
    search: Search<'a>,
    /// Each query's home and its row, in the order of the homes.
    homes: &'a [(u32, u32)],
    coordinates: Vec<T>,
    /// Each query's distance from the frame's centre.
    norms: Vec<f64>,
    /// No row or box with a greater squared distance can matter to the query.
    bounds: Vec<T>,
    nearest: Nearest<'a>,
    /// For each level, the visitors of each child.
    visitors: Vec<[Vec<Visitor<T>>; FAN]>,
}

impl<T: Real> Tree<T> {
    /// Fills `found`, and returns the query that each of its rows is for.
    pub(super) fn search(&self, search: Search, found: &mut [Found]) -> Result<Vec<u32>> {
        let Search { queries, count, runner, .. } = search;
        let mut homes = filled(queries.len(), (0, 0))?;
        runner.for_rows(&mut homes, 1, 300, |query: &mut Vec<T>, row, home| {
            query.clear();
            query.extend(search.frame.place(queries.row(row)).map(T::coordinate));
            let leaf = search.backend.run(Descent { tree: self, query });
            home[0] = (leaf as u32, row as u32);
            Ok(())
        })?;
        homes.sort_unstable();
        // Several blocks for each thread, so that they end together.
        let size = (homes.len() / (4 * runner.threads())).max(LEAST_QUERIES);
        let size = size.min(BLOCK_BYTES.div_ceil(Nearest::bytes_per_query(count)));
        let tasks = homes.chunks(size).zip(found.chunks_mut(size * count));
        runner.for_each(tasks, 2000 * size, |(), (homes, found)| {
            let mut block = Block::new(self, search, homes)?;
            block.search_from_home(self.levels.len() - 1, 0, 0..homes.len())?;
            block.nearest.finish(found)
        })?;
        collected(homes.iter().map(|&(_, row)| row))
    }

    #[inline(always)]
    fn ranges(&self, level: usize, node: usize) -> &[Ranges<T>] {
        &self.levels[level][node * self.width..][..self.width]
    }
}

impl<'a, T: Real> Block<'a, T> {
    fn new(tree: &'a Tree<T>, search: Search<'a>, homes: &'a [(u32, u32)]) -> Result<Self> {
        let rows = || homes.iter().map(|&(_, row)| search.queries.row(row as usize));
        let mut coordinates = Vec::new();
        reserve(&mut coordinates, homes.len() * tree.width)?;
        coordinates.extend(rows().flat_map(|row| search.frame.place(row)).map(T::coordinate));
        Ok(Self {
            tree,
            search,
            homes,
            coordinates,
            norms: collected(rows().map(|row| search.frame.norm(row)))?,
            bounds: filled(homes.len(), T::INFINITY)?,
            nearest: Nearest::new(search, homes.len())?,
            visitors: tree.levels.iter().map(|_| Default::default()).collect(),
        })
    }

    /// The node, on the level below `level`, that holds a query's home.
    #[inline(always)]
    fn home_below(&self, level: usize, query: usize) -> usize {
        self.homes[query].0 as usize >> (FAN.ilog2() as usize * level)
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
            let nearer = |a: usize, b: usize| if squares[b] < squares[a] { b } else { a };
            node = node * FAN + (0..FAN).fold(0, nearer);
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
            let mut children = at_most(&squares, block.bounds[at]) & ((1 << n_children) - 1);
            let home = block.home_below(level, at);
            if home / FAN == node {
                children &= !(1 << (home % FAN));
            }
            for child in set_bits(children.into()) {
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
        let Block { tree, search, .. } = *block;
        let columns = &tree.leaves[leaf * tree.width..][..tree.width];
        let rows = &tree.order[leaf * LEAF..tree.order.len().min((leaf + 1) * LEAF)];
        for &(query, square) in visitors {
            let at = query as usize;
            if square > block.bounds[at] {
                continue;
            }
            let lanes = T::rows_within(cpu, columns, block.query(at), block.bounds[at]);
            if lanes != 0 {
                let passed = set_bits(lanes & u64::MAX >> (LEAF - rows.len())).map(|at| rows[at]);
                let position = search.queries.row(block.homes[at].1 as usize);
                let distance = block.nearest.offer(at, position, passed);
                block.bounds[at] = filter_bound(distance, block.norms[at], tree.width);
            }
        }
    }
}

/// The most that the filter can compute as the squared distance of a row within `distance`.
///
/// Rounding moves a point by at most ε/2 of its norm, and the row's norm is at most the query's plus
/// the distance. Summing the squares adds a relative error of about ε/2 for each feature. All the
/// terms are doubled, which also covers the rounding of the exact distance and of this formula.
#[inline(always)]
fn filter_bound<T: Real>(distance: f64, query_norm: f64, width: usize) -> T {
    let rounded = distance + 2.0 * T::EPSILON * (2.0 * query_norm + distance);
    T::of(rounded * rounded * (1.0 + 2.0 * T::EPSILON * (width + 4) as f64) + T::SMALLEST)
}
