//! Drops the nodes that no row enters once the leaf size is chosen.

use super::{Forest, Grown, LEFT, N_ROWS, Tree};
use crate::memory::{filled, reserve};
use crate::{Result, Runner};

impl Forest<'_> {
    /// A smaller forest that gives the same mixtures for leaves of `leaf` rows or more.
    pub fn pruned(&self, leaf: u32, runner: &Runner) -> Result<Grown> {
        self.check(runner)?;
        let mut forest = Grown { starts: vec![[0, 0]], ..Grown::default() };
        // For each kind, one more than the index of its latest member.
        let mut latest = filled(self.n_kinds, 0)?;
        for tree in self.trees()? {
            runner.check()?;
            let first_node = forest.nodes.len();
            let is_boundary = keep_nodes(&tree, leaf, &mut forest)?;
            let moved = merge_members(&tree, &is_boundary, &mut latest, &mut forest)?;
            for span in &mut forest.spans[first_node..] {
                *span = span.map(|end| moved[end as usize]);
            }
            forest.starts.push([forest.nodes.len() as u64, forest.kinds.len() as u64]);
        }
        forest.nodes.shrink_to_fit();
        forest.spans.shrink_to_fit();
        forest.kinds.shrink_to_fit();
        forest.weights.shrink_to_fit();
        Ok(forest)
    }
}

/// Appends the nodes whose parent has a child that is large enough to enter. Returns the positions
/// among the tree's members at which one of them starts or ends.
fn keep_nodes(tree: &Tree, leaf: u32, forest: &mut Grown) -> Result<Vec<bool>> {
    let first = forest.nodes.len();
    reserve(&mut forest.nodes, tree.nodes.len())?;
    reserve(&mut forest.spans, tree.nodes.len())?;
    forest.nodes.push(tree.nodes[0]);
    forest.spans.push(tree.spans[0]);
    let mut is_boundary = filled(tree.kinds.len() + 1, false)?;
    let mut at = first;
    while at < forest.nodes.len() {
        forest.spans[at].into_iter().for_each(|end| is_boundary[end as usize] = true);
        let left = std::mem::take(&mut forest.nodes[at][LEFT]) as usize;
        let children = left..left + 2;
        if left > 0 && tree.nodes[children.clone()].iter().any(|child| child[N_ROWS] >= leaf) {
            forest.nodes[at][LEFT] = (forest.nodes.len() - first) as u32;
            forest.nodes.extend(&tree.nodes[children.clone()]);
            forest.spans.extend(&tree.spans[children]);
        }
        at += 1;
    }
    Ok(is_boundary)
}

/// Appends the members, with one for each kind between two boundaries. Returns where each moved to.
fn merge_members(
    tree: &Tree,
    is_boundary: &[bool],
    latest: &mut [usize],
    forest: &mut Grown,
) -> Result<Vec<u32>> {
    let first = forest.kinds.len();
    reserve(&mut forest.kinds, tree.kinds.len())?;
    reserve(&mut forest.weights, tree.kinds.len())?;
    let mut moved = filled(is_boundary.len(), 0)?;
    let mut leaf_start = first;
    for (at, (&kind, &weight)) in tree.kinds.iter().zip(tree.weights).enumerate() {
        moved[at] = (forest.kinds.len() - first) as u32;
        if is_boundary[at] {
            leaf_start = forest.kinds.len();
        }
        let latest = &mut latest[kind as usize];
        if *latest > leaf_start {
            forest.weights[*latest - 1] += weight;
        } else {
            forest.kinds.push(kind);
            forest.weights.push(weight);
            *latest = forest.kinds.len();
        }
    }
    moved[tree.kinds.len()] = (forest.kinds.len() - first) as u32;
    Ok(moved)
}
