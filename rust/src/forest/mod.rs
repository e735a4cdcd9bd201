//! A forest of extremely randomised trees (Geurts, Ernst and Wehenkel 2006) that only partitions
//! its training rows. For a new row it says how much each training row counts, and the caller
//! averages whatever those rows hold.

mod grow;
mod mix;
mod prune;
mod split;

pub use grow::{Grown, Training, fill_lanes, grow};
pub use mix::{Mixture, OutOfBag};
pub use split::LANES;

use crate::error::ensure;
use crate::tables::scrambled;
use crate::{Result, Runner};

/// A node's fields. They are plain numbers, so that a forest is stored as arrays.
pub type Node = [u32; 4];
const FEATURE: usize = 0;
/// The bits of an `f32`. A row goes left if its feature is no greater.
const THRESHOLD: usize = 1;
/// The left child, counted from the tree's root, or 0 for a leaf. The right child follows it.
const LEFT: usize = 2;
const N_ROWS: usize = 3;

/// Rows with equal targets are of one *kind*. A *member* is the rows of one kind in one leaf.
#[derive(Clone, Copy)]
pub struct Forest<'a> {
    pub nodes: &'a [Node],
    /// Where each node's members start and end within its tree's: its left child's, then its right's.
    pub spans: &'a [[u32; 2]],
    /// Where each tree's nodes and members start, and where the last tree's end.
    pub starts: &'a [[u64; 2]],
    pub kinds: &'a [u32],
    pub weights: &'a [f64],
    pub n_features: usize,
    pub n_kinds: usize,
}

#[derive(Clone, Copy)]
struct Tree<'a> {
    nodes: &'a [Node],
    spans: &'a [[u32; 2]],
    kinds: &'a [u32],
    weights: &'a [f64],
}

impl<'a> Forest<'a> {
    /// Fails unless every walk from a root ends, and stays within the arrays.
    pub fn check(&self, runner: &Runner) -> Result<()> {
        for tree in self.trees()? {
            runner.check()?;
            let is_sound = |(at, node): (usize, &Node)| {
                let left = node[LEFT] as usize;
                let [start, end] = tree.spans[at];
                (node[FEATURE] as usize) < self.n_features
                    && (left == 0 || at < left && left + 1 < tree.nodes.len())
                    && (start..=tree.kinds.len() as u32).contains(&end)
            };
            ensure!(
                tree.nodes.iter().enumerate().all(is_sound)
                    && tree.kinds.iter().all(|&kind| (kind as usize) < self.n_kinds)
                    && tree.weights.iter().all(|weight| (0.0..f64::INFINITY).contains(weight)),
                "{DAMAGED}"
            );
        }
        Ok(())
    }

    fn trees(&self) -> Result<Vec<Tree<'a>>> {
        let tree = |ends: &[[u64; 2]]| {
            let range = |part: usize| ends[0][part] as usize..ends[1][part] as usize;
            Some(Tree {
                nodes: self.nodes.get(range(0)).filter(|nodes| !nodes.is_empty())?,
                spans: self.spans.get(range(0))?,
                kinds: self.kinds.get(range(1))?,
                weights: self.weights.get(range(1))?,
            })
        };
        let trees: Option<Vec<_>> = self.starts.windows(2).map(tree).collect();
        ensure!(trees.as_ref().is_some_and(|trees| !trees.is_empty()), "{DAMAGED}");
        Ok(trees.unwrap_or_default())
    }
}

const DAMAGED: &str = "The forest is damaged: its arrays do not fit together. Fit it again.";

/// Which rows each tree gets. It is a hash, so that nothing need be stored to know it later.
#[derive(Clone, Copy)]
pub struct Sampling {
    pub seed: u64,
    /// The share of the rows that choose a tree's splits.
    pub in_bag: f64,
    /// The share, those included, that fill its leaves.
    pub kept: f64,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    InBag,
    Kept,
    Absent,
}

impl Sampling {
    #[inline(always)]
    fn role(self, tree: usize, row: usize) -> Role {
        let draw = (self.hash(tree, row) >> 11) as f64 / (1u64 << 53) as f64;
        match (draw < self.in_bag, draw < self.kept) {
            (true, _) => Role::InBag,
            (_, true) => Role::Kept,
            _ => Role::Absent,
        }
    }

    /// SplitMix64, at a step that is given by the tree and the row.
    #[inline(always)]
    fn hash(self, tree: usize, row: usize) -> u64 {
        let step = ((tree as u64) << 32 ^ row as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        scrambled(self.seed.wrapping_add(step))
    }
}
