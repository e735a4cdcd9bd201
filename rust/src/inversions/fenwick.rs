//! A Fenwick tree of `M` sums side by side.
//!
//! At each level an index either reads a node or adds to it, according to one of its bits. Doing
//! both under a mask leaves no branch to mispredict. Nodes are stored level by level, which keeps
//! the busy upper ones together in cache.

use crate::memory::tabulate;
use crate::ranking::n_pairs;
use crate::{Result, Runner};

#[derive(Default)]
pub(crate) struct Fenwick<const M: usize> {
    /// Node `n` holds the sum of its left subtree; its children are `2n` and `2n + 1`.
    nodes: Vec<[f64; M]>,
}

impl<const M: usize> Fenwick<M> {
    /// Empties the tree, for indices below `len`.
    #[inline(always)]
    pub(crate) fn reset(&mut self, len: usize, runner: &Runner) -> Result<()> {
        let mut level = len.next_power_of_two();
        if self.nodes.len() != level {
            return tabulate(&mut self.nodes, level, |_| [0.0; M], runner);
        }
        // Clearing the nodes that no index reaches would push the others out of cache.
        let mut used = len;
        while level > 1 {
            level /= 2;
            used = used.div_ceil(2);
            self.nodes[level..level + used].fill([0.0; M]);
        }
        Ok(())
    }

    /// Adds `amount` at `index`, and returns the sum over the smaller indices.
    #[inline(always)]
    pub(crate) fn add(&mut self, index: usize, amount: [f64; M]) -> [f64; M] {
        // From a table, since the compiler would turn a computed 0 or 1 back into a branch.
        static READ_AND_WRITE: [[f64; 2]; 2] = [[0.0, 1.0], [1.0, 0.0]];
        let mut below = [0.0; M];
        let mut child = self.nodes.len() + index;
        while child > 1 {
            let [read, write] = READ_AND_WRITE[child & 1];
            child /= 2;
            let node = &mut self.nodes[child];
            for m in 0..M {
                below[m] += read * node[m];
                node[m] += write * amount[m];
            }
        }
        below
    }
}

impl Fenwick<1> {
    pub(super) fn count_inversions(
        &mut self,
        sequence: &[u32],
        bound: usize,
        runner: &Runner,
    ) -> Result<u64> {
        self.reset(bound, runner)?;
        let smaller_before = |&value: &u32| self.add(value as usize, [1.0])[0] as u64;
        Ok(n_pairs(sequence.len()) - sequence.iter().map(smaller_before).sum::<u64>())
    }

    /// Takes the `nth` smallest index, from 0, that is not yet taken.
    pub(crate) fn take_free(&mut self, mut nth: usize) -> usize {
        let mut node = 1;
        let mut half = self.nodes.len() / 2;
        while half > 0 {
            let [taken] = &mut self.nodes[node];
            let free = half - *taken as usize;
            let right = usize::from(nth >= free);
            nth -= right * free;
            *taken += (1 - right) as f64;
            node = 2 * node + right;
            half /= 2;
        }
        node - self.nodes.len()
    }
}
