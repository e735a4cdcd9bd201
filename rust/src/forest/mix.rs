//! Walks new rows down the trees, and adds up how much each kind of training row counts for each.

use std::hint::select_unpredictable;

use super::{DAMAGED, FEATURE, Forest, LEFT, N_ROWS, Role, Sampling, THRESHOLD, Tree};
use crate::checks::ensure_shape;
use crate::error::ensure;
use crate::memory::{collected, refill, reserve};
use crate::parallel::spans;
use crate::{Error, Result, Runner};

/// Up to this many rows walk one tree after another, while it is in the cache. With large leaves
/// they are fewer, since all their votes are held at once.
const MOST_ROWS: usize = 4096;
const LEAST_ROWS: usize = 128;

/// A sparse table of rows × kinds, in compressed rows. Each tree that votes gives a row 1 in all.
#[derive(Default)]
pub struct Mixture {
    pub lengths: Vec<u32>,
    pub kinds: Vec<u32>,
    pub shares: Vec<f64>,
}

/// Says that the rows are the first training rows. Each is then left out of its own leaves, and
/// hears only the trees whose splits it did not choose.
#[derive(Clone, Copy)]
pub struct OutOfBag<'a> {
    pub sampling: Sampling,
    pub kinds: &'a [u32],
    pub weights: &'a [f64],
}

/// A row of a block on its way down, and the fewest rows that a node needs for it to enter.
#[derive(Clone, Copy, Default)]
struct Walker {
    row: u32,
    node: u32,
    least: u32,
}

#[derive(Default)]
struct Scratch {
    walkers: Vec<Walker>,
    roles: Vec<Role>,
    /// The node at which each row stops.
    stops: Vec<u32>,
    /// Kinds and their shares, by tree and then by row, and where those of each start.
    votes: Vec<(u32, f64)>,
    starts: Vec<usize>,
    /// One row's total for each kind, and the kinds for which it is not 0.
    shares: Vec<f64>,
    seen: Vec<u32>,
}

impl Forest<'_> {
    /// A row stops at the last node on its way that has at least `leaf` other rows.
    pub fn mix(
        &self,
        features: &[f32],
        leaf: u32,
        own: Option<OutOfBag>,
        runner: &Runner,
    ) -> Result<Mixture> {
        ensure!(self.n_features > 0, "a forest needs a feature");
        let (trees, n_rows) = (self.trees()?, features.len() / self.n_features);
        ensure_shape(features, n_rows, self.n_features)?;
        if let Some(own) = own {
            ensure_shape(own.kinds, n_rows, 1)?;
            ensure_shape(own.weights, n_rows, 1)?;
            ensure!(own.kinds.iter().all(|&kind| (kind as usize) < self.n_kinds), "{DAMAGED}");
        }
        let block = (MOST_ROWS / leaf.max(1) as usize)
            .min(n_rows.div_ceil(runner.threads()))
            .max(LEAST_ROWS);
        let blocks: Vec<_> = spans(0..n_rows, block).collect();
        let mut parts = collected(blocks.iter().map(|_| Mixture::default()))?;
        let tasks = blocks.into_iter().zip(&mut parts);
        runner.for_each(
            tasks,
            50 * block * trees.len(),
            |scratch: &mut Scratch, (rows, part)| {
                let features = &features[rows.start * self.n_features..rows.end * self.n_features];
                scratch.votes.clear();
                refill(&mut scratch.starts, 1, 0)?;
                for (number, tree) in trees.iter().enumerate() {
                    runner.check_row(number, 16 * rows.len())?;
                    let role = |row| own.map_or(Role::Absent, |own| own.sampling.role(number, row));
                    scratch.roles.clear();
                    scratch.roles.extend(rows.clone().map(role));
                    scratch.walk(tree, features, self.n_features, leaf).ok_or_else(damaged)?;
                    scratch.vote(tree, |at| {
                        own.map_or((0, 0.0), |own| {
                            (own.kinds[rows.start + at], own.weights[rows.start + at])
                        })
                    })?;
                }
                scratch.add_up(rows.len(), self.n_kinds, part, runner)
            },
        )?;
        let mut whole = Mixture::default();
        let n_entries = parts.iter().map(|part| part.kinds.len()).sum();
        reserve(&mut whole.kinds, n_entries)?;
        reserve(&mut whole.shares, n_entries)?;
        reserve(&mut whole.lengths, n_rows)?;
        for part in parts {
            whole.lengths.extend(part.lengths);
            whole.kinds.extend(part.kinds);
            whole.shares.extend(part.shares);
        }
        Ok(whole)
    }
}

fn damaged() -> Error {
    Error::Invalid(DAMAGED.into())
}

impl Scratch {
    /// Fills `stops`, or gives `None` if the tree is damaged. All rows take a step in turn, with no
    /// branch, so that their loads overlap. A step only leads to a later node, so the walk ends.
    fn walk(&mut self, tree: &Tree, features: &[f32], width: usize, leaf: u32) -> Option<()> {
        self.stops.clear();
        self.stops.resize(self.roles.len(), 0);
        self.walkers.resize(self.roles.len(), Walker::default());
        let (walkers, stops, mut n_walking) = (&mut self.walkers[..], &mut self.stops[..], 0);
        for (row, &role) in (0..).zip(&self.roles) {
            let least = leaf.saturating_add(u32::from(role == Role::Kept));
            walkers[n_walking] = Walker { row, node: 0, least };
            n_walking += usize::from(role != Role::InBag);
        }
        while n_walking > 0 {
            for at in 0..std::mem::take(&mut n_walking) {
                let walker = walkers[at];
                let (row, node) = (walker.row as usize, tree.nodes.get(walker.node as usize)?);
                let enters = node[N_ROWS] >= walker.least;
                stops[row] = select_unpredictable(enters, walker.node, stops[row]);
                let value = *features.get(row * width + node[FEATURE] as usize)?;
                let side = u32::from(value > f32::from_bits(node[THRESHOLD]));
                walkers[n_walking] = Walker { node: node[LEFT].saturating_add(side), ..walker };
                n_walking += usize::from(enters & (node[LEFT] > walker.node));
            }
        }
        Some(())
    }

    /// Lists the members at each row's stop. `own` gives a row's own kind and weight.
    fn vote(&mut self, tree: &Tree, own: impl Fn(usize) -> (u32, f64)) -> Result<()> {
        reserve(&mut self.starts, self.stops.len())?;
        for (row, (&stop, &role)) in self.stops.iter().zip(&self.roles).enumerate() {
            if role != Role::InBag {
                let [start, end] = tree.spans[stop as usize].map(|end| end as usize);
                let (kinds, weights) = tree
                    .kinds
                    .get(start..end)
                    .zip(tree.weights.get(start..end))
                    .ok_or_else(damaged)?;
                let (own_kind, left_out) = if role == Role::Kept { own(row) } else { (0, 0.0) };
                let total = weights.iter().sum::<f64>() - left_out;
                let scale = if total > 0.0 { 1.0 / total } else { 0.0 };
                reserve(&mut self.votes, kinds.len())?;
                self.votes.extend(kinds.iter().zip(weights).map(|(&kind, &weight)| {
                    (
                        kind,
                        (weight - if kind == own_kind { left_out } else { 0.0 }).max(0.0) * scale,
                    )
                }));
            }
            self.starts.push(self.votes.len());
        }
        Ok(())
    }

    /// Adds each row's votes over the trees.
    fn add_up(
        &mut self,
        n_rows: usize,
        n_kinds: usize,
        out: &mut Mixture,
        runner: &Runner,
    ) -> Result<()> {
        if self.seen.is_empty() {
            refill(&mut self.shares, n_kinds, 0.0)?;
            refill(&mut self.seen, n_kinds + 1, 0)?;
        }
        for row in 0..n_rows {
            runner.check_row(row, self.votes.len() / n_rows)?;
            let mut n_seen = 0;
            for ends in self.starts[row..].windows(2).step_by(n_rows) {
                for &(kind, added) in &self.votes[ends[0]..ends[1]] {
                    let share = self.shares.get_mut(kind as usize).ok_or_else(damaged)?;
                    self.seen[n_seen] = kind;
                    n_seen += usize::from((*share == 0.0) & (added > 0.0));
                    *share += added;
                }
            }
            reserve(&mut out.kinds, n_seen)?;
            reserve(&mut out.shares, n_seen)?;
            let seen = &self.seen[..n_seen];
            out.lengths.push(n_seen as u32);
            out.kinds.extend(seen);
            out.shares
                .extend(seen.iter().map(|&kind| std::mem::take(&mut self.shares[kind as usize])));
        }
        Ok(())
    }
}
