//! A set of small integers that tells how many of its members are below a new one.
//!
//! Leaves are 64-bit masks. Above them, each node holds 16 prefix counts, so a level costs one
//! load to read and one vector addition to update.

use crate::memory::refill;
use crate::ranking::n_pairs;
use crate::simd::Backend;
use crate::{Result, Runner};

/// So that a node is one cache line.
const FAN: usize = 16;

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Node([u32; FAN]);

/// Row `child` has a 1 for each later child.
static LATER: [Node; FAN] = {
    let mut rows = [Node([0; FAN]); FAN];
    let mut cell = 0;
    while cell < FAN * FAN {
        rows[cell / FAN].0[cell % FAN] = (cell % FAN > cell / FAN) as u32;
        cell += 1;
    }
    rows
};

#[derive(Default)]
pub(crate) struct WideFenwick {
    leaves: Vec<u64>,
    nodes: Vec<Node>,
    /// Where each level starts in `nodes`, lowest first.
    levels: Vec<usize>,
}

impl WideFenwick {
    /// Empties the set, for values below `bound`.
    #[inline(always)]
    pub(crate) fn reset(&mut self, bound: usize) -> Result<()> {
        let mut width = bound.div_ceil(64);
        let mut n_nodes = 0;
        refill(&mut self.leaves, width, 0)?;
        self.levels.clear();
        while width > 1 {
            self.levels.push(n_nodes);
            width = width.div_ceil(FAN);
            n_nodes += width;
        }
        refill(&mut self.nodes, n_nodes, Node([0; FAN]))
    }

    /// Inserts a new value, and returns how many members are smaller.
    #[inline(always)]
    pub(crate) fn insert(&mut self, value: u32) -> u32 {
        let mut index = value as usize / 64;
        let bit = 1u64 << (value % 64);
        let mut smaller = (self.leaves[index] & (bit - 1)).count_ones();
        self.leaves[index] |= bit;
        for &start in &self.levels {
            let child = index % FAN;
            index /= FAN;
            let Node(counts) = &mut self.nodes[start + index];
            smaller += counts[child];
            *counts = std::array::from_fn(|slot| counts[slot] + LATER[child].0[slot]);
        }
        smaller
    }

    /// The inversions of distinct values below `bound`.
    #[inline(always)]
    pub(super) fn count_inversions(
        &mut self,
        values: &[u32],
        bound: usize,
        backend: Backend,
        runner: &Runner,
    ) -> Result<u64> {
        backend.vectorize(
            #[inline(always)]
            || {
                // As a local, the tree's own fields can stay in registers.
                let mut tree = std::mem::take(self);
                tree.reset(bound)?;
                let mut inversions = n_pairs(values.len());
                for steps in runner.strides(values.len()) {
                    for &value in &values[steps?] {
                        inversions -= u64::from(tree.insert(value));
                    }
                }
                *self = tree;
                Ok(inversions)
            },
        )
    }
}
