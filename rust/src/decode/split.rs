//! Splits an ordering problem into strongly connected components (Kosaraju, on bit masks).

use crate::memory::refill;
use crate::{Result, Runner};

#[derive(Default)]
pub(super) struct Splitter {
    successors: Vec<u64>,
    predecessors: Vec<u64>,
    unvisited: Vec<u64>,
    stack: Vec<usize>,
    finished: Vec<usize>,
    /// The items, component by component, each component sorted.
    pub items: Vec<usize>,
    /// Where each component ends in `items`.
    pub ends: Vec<usize>,
}

impl Splitter {
    /// Finds the components, in an order that no arc goes against. `arcs(i, j)`, for i < j, says
    /// whether there is an arc from i to j, and from j to i. Without arcs the order is 0, 1, 2, ….
    pub(super) fn split(
        &mut self,
        k: usize,
        arcs: impl Fn(usize, usize) -> [bool; 2],
        runner: &Runner,
    ) -> Result<()> {
        let words = k.div_ceil(64);
        refill(&mut self.successors, k * words, 0)?;
        refill(&mut self.predecessors, k * words, 0)?;
        runner.for_pairs(k, |i, j| {
            let [forward, backward] = arcs(i, j).map(u64::from);
            self.successors[i * words + j / 64] |= forward << (j % 64);
            self.predecessors[j * words + i / 64] |= forward << (i % 64);
            self.successors[j * words + i / 64] |= backward << (i % 64);
            self.predecessors[i * words + j / 64] |= backward << (j % 64);
        })?;

        self.finished.clear();
        refill(&mut self.unvisited, words, u64::MAX)?;
        for root in (0..k).rev() {
            let unvisited = &mut self.unvisited;
            let stack = &mut self.stack;
            visit(root, &self.successors, unvisited, stack, &mut self.finished);
        }

        self.items.clear();
        self.ends.clear();
        self.unvisited.fill(u64::MAX);
        for &root in self.finished.iter().rev() {
            let start = self.items.len();
            let unvisited = &mut self.unvisited;
            let stack = &mut self.stack;
            visit(root, &self.predecessors, unvisited, stack, &mut self.items);
            if self.items.len() > start {
                self.items[start..].sort_unstable();
                self.ends.push(self.items.len());
            }
        }
        Ok(())
    }
}

/// A depth-first search, which lists the items as it finishes them.
fn visit(
    root: usize,
    arcs: &[u64],
    unvisited: &mut [u64],
    stack: &mut Vec<usize>,
    finished: &mut Vec<usize>,
) {
    let mut next = (unvisited[root / 64] >> (root % 64) & 1 == 1).then_some(root);
    loop {
        match next {
            Some(item) => {
                unvisited[item / 64] ^= 1 << (item % 64);
                stack.push(item);
            }
            None => finished.extend(stack.pop()),
        }
        let Some(&item) = stack.last() else { return };
        let open = arcs[item * unvisited.len()..].iter().zip(&*unvisited);
        next = (0..).zip(open).find_map(|(word, (arcs, unvisited))| {
            let bits = arcs & unvisited;
            (bits != 0).then(|| 64 * word + bits.trailing_zeros() as usize)
        });
    }
}
