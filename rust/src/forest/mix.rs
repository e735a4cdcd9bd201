//! Sends rows down the trees, and adds up the weight that each kind of training row gets for each.

use std::hint::select_unpredictable;

use super::{DAMAGED, FEATURE, Forest, LEFT, N_ROWS, Node, Role, Sampling, THRESHOLD, Tree};
use crate::checks::ensure_shape;
use crate::error::ensure;
use crate::memory::{collected, refill, reserve};
use crate::parallel::spans;
use crate::{Error, Result, Runner};

/// A block of rows goes through one tree after another, so that it stays in the cache. It has about
/// this many rows × trees, unless that would leave threads idle.
const BLOCK_VOTES: usize = 400_000;
const LEAST_ROWS: usize = 32;
/// Enough to hide the wait for a node. With more, the shallow trees wait longer for the deep ones.
const TREES_IN_TURN: usize = 8;

/// A sparse table of rows × kinds, in CSR form. Each tree that votes adds a total of 1 to a row.
#[derive(Default)]
pub struct Mixture {
    pub lengths: Vec<u32>,
    pub kinds: Vec<u32>,
    pub shares: Vec<f64>,
}

/// For out-of-bag estimates of the first training rows. Each row is left out of its own leaves, and
/// uses only the trees whose splits it did not help to choose.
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

/// The members of the node at which a row stops in one tree.
#[derive(Clone, Copy, Default)]
struct Vote {
    tree: u32,
    span: [u32; 2],
    holds_row: bool,
}

#[derive(Default)]
struct Scratch {
    walkers: Vec<Walker>,
    roles: Vec<Role>,
    /// The node at which each row stops.
    stops: Vec<u32>,
    /// For each row, room for a vote from each tree, and how many it has.
    votes: Vec<Vote>,
    n_votes: Vec<usize>,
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
        let trees = self.trees()?;
        let n_rows = features.len() / self.n_features;
        ensure_shape(features, n_rows, self.n_features)?;
        if let Some(own) = own {
            ensure_shape(own.kinds, n_rows, 1)?;
            ensure_shape(own.weights, n_rows, 1)?;
            ensure!(own.kinds.iter().all(|&kind| (kind as usize) < self.n_kinds), "{DAMAGED}");
        }
        let block =
            (BLOCK_VOTES / trees.len()).min(n_rows.div_ceil(runner.threads())).max(LEAST_ROWS);
        let blocks: Vec<_> = spans(0..n_rows, block).collect();
        let mut parts = collected(blocks.iter().map(|_| Mixture::default()))?;
        let tasks = blocks.into_iter().zip(&mut parts);
        runner.for_each(
            tasks,
            50 * block * trees.len(),
            |scratch: &mut Scratch, (rows, part)| {
                let features = &features[rows.start * self.n_features..rows.end * self.n_features];
                let len = rows.len() * trees.len();
                if scratch.votes.len() < len {
                    refill(&mut scratch.votes, len, Vote::default())?;
                }
                refill(&mut scratch.n_votes, rows.len(), 0)?;
                if rows.len() == 1 && own.is_none() {
                    scratch.vote_alone(&trees, features, leaf).ok_or_else(damaged)?;
                } else {
                    for (number, tree) in trees.iter().enumerate() {
                        runner.check_row(number, 16 * rows.len())?;
                        let role =
                            |row| own.map_or(Role::Absent, |own| own.sampling.role(number, row));
                        scratch.roles.clear();
                        scratch.roles.extend(rows.clone().map(role));
                        scratch.walk(tree, features, self.n_features, leaf).ok_or_else(damaged)?;
                        scratch.vote(tree, number, trees.len());
                    }
                }
                refill(&mut scratch.shares, self.n_kinds, 0.0)?;
                refill(&mut scratch.seen, self.n_kinds, 0)?;
                for (at, row) in rows.enumerate() {
                    runner.check_row(at, trees.len().saturating_mul(leaf as usize).min(1 << 15))?;
                    let own = own.map_or((0, 0.0), |own| (own.kinds[row], own.weights[row]));
                    let n_seen = scratch.add_up(&trees, at, own).ok_or_else(damaged)?;
                    scratch.emit(n_seen, part)?;
                }
                Ok(())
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

#[inline(always)]
fn child_for(node: &Node, value: f32) -> u32 {
    node[LEFT].saturating_add(u32::from(value > f32::from_bits(node[THRESHOLD])))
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
        let walkers = &mut self.walkers[..];
        let stops = &mut self.stops[..];
        let mut n_walking = 0;
        for (row, &role) in (0..).zip(&self.roles) {
            let least = leaf.saturating_add(u32::from(role == Role::Kept));
            walkers[n_walking] = Walker { row, node: 0, least };
            n_walking += usize::from(role != Role::InBag);
        }
        while n_walking > 0 {
            for part in spans(0..std::mem::take(&mut n_walking), 64) {
                // Take all the steps first, so that their loads do not wait for the compaction
                // below.
                let mut goes_on = 0;
                for walker in walkers[part.clone()].iter_mut().rev() {
                    let row = walker.row as usize;
                    let node = tree.nodes.get(walker.node as usize)?;
                    let enters = node[N_ROWS] >= walker.least;
                    stops[row] = select_unpredictable(enters, walker.node, stops[row]);
                    goes_on = 2 * goes_on + u64::from(enters & (node[LEFT] > walker.node));
                    let value = *features.get(row * width + node[FEATURE] as usize)?;
                    walker.node = child_for(node, value);
                }
                for at in part {
                    walkers[n_walking] = walkers[at];
                    n_walking += goes_on as usize & 1;
                    goes_on >>= 1;
                }
            }
        }
        Some(())
    }

    fn vote(&mut self, tree: &Tree, number: usize, n_trees: usize) {
        let rows = self.votes.chunks_mut(n_trees).zip(&mut self.n_votes);
        for ((votes, n_votes), (&stop, &role)) in rows.zip(self.stops.iter().zip(&self.roles)) {
            let span = tree.spans[stop as usize];
            votes[*n_votes] = Vote { tree: number as u32, span, holds_row: role == Role::Kept };
            *n_votes += usize::from(role != Role::InBag);
        }
    }

    /// One new row has no others whose loads could overlap its own, so several trees take a step in
    /// turn. Gives `None` if a tree is damaged.
    fn vote_alone(&mut self, trees: &[Tree], features: &[f32], leaf: u32) -> Option<()> {
        for numbers in spans(0..trees.len(), TREES_IN_TURN) {
            let mut stops = [0; TREES_IN_TURN];
            let mut any_moved = true;
            while std::mem::take(&mut any_moved) {
                for (tree, stop) in trees[numbers.clone()].iter().zip(&mut stops) {
                    let node = &tree.nodes[*stop as usize];
                    let child = child_for(node, *features.get(node[FEATURE] as usize)?);
                    let is_inner = node[LEFT] > *stop;
                    let next = select_unpredictable(is_inner, child, *stop);
                    let enters = is_inner & (tree.nodes.get(next as usize)?[N_ROWS] >= leaf);
                    *stop = select_unpredictable(enters, next, *stop);
                    any_moved |= enters;
                }
            }
            for (number, stop) in numbers.zip(stops) {
                let span = trees[number].spans[stop as usize];
                self.votes[number] = Vote { tree: number as u32, span, holds_row: false };
            }
        }
        self.n_votes[0] = trees.len();
        Some(())
    }

    /// Adds one row's votes to `shares`, given its own kind and weight. Returns the number of kinds
    /// in `seen`, or `None` if a tree is damaged.
    fn add_up(&mut self, trees: &[Tree], row: usize, own: (u32, f64)) -> Option<usize> {
        let shares = &mut self.shares[..];
        let seen = &mut self.seen[..];
        let mut n_seen = 0;
        for vote in &self.votes[row * trees.len()..][..self.n_votes[row]] {
            let tree = &trees[vote.tree as usize];
            let span = vote.span[0] as usize..vote.span[1] as usize;
            let kinds = tree.kinds.get(span.clone())?;
            let weights = tree.weights.get(span)?;
            let mut left_out = if vote.holds_row { own.1 } else { 0.0 };
            let total = weights.iter().fold(-left_out, |sum, weight| sum + weight);
            let scale = if total > 0.0 { 1.0 / total } else { 0.0 };
            for (&kind, &weight) in kinds.iter().zip(weights) {
                // A node lists a kind once for each of its leaves, so remove the row's weight only
                // once.
                let removed = if kind == own.0 { left_out.min(weight) } else { 0.0 };
                left_out -= removed;
                let added = (weight - removed) * scale;
                let share = shares.get_mut(kind as usize)?;
                if *share == 0.0 && added > 0.0 {
                    seen[n_seen] = kind;
                    n_seen += 1;
                }
                *share += added.max(0.0); // A damaged weight may be negative.
            }
        }
        Some(n_seen)
    }

    /// Moves the row that was added up to `out`.
    fn emit(&mut self, n_seen: usize, out: &mut Mixture) -> Result<()> {
        reserve(&mut out.kinds, n_seen)?;
        reserve(&mut out.shares, n_seen)?;
        let seen = &self.seen[..n_seen];
        out.lengths.push(n_seen as u32);
        out.kinds.extend(seen);
        out.shares.extend(seen.iter().map(|&kind| std::mem::take(&mut self.shares[kind as usize])));
        Ok(())
    }
}
