//! Grows the trees, each on one thread.

use std::ops::Range;

use fastrand::Rng;

use super::split::{LANES, Splitter};
use super::{FEATURE, LEFT, N_ROWS, Node, Role, Sampling, THRESHOLD};
use crate::checks::ensure_shape;
use crate::error::ensure;
use crate::memory::{filled, refill, reserve};
use crate::parallel::spans;
use crate::simd::{Backend, Cpu, Floats, Task};
use crate::{Error, Result, Runner};

/// Splits of fewer rows mostly fit noise, and would make every feature look important.
const LEAST_ROWS_FOR_IMPORTANCE: usize = 8;

pub struct Training<'a> {
    /// For each training row, a finite value for each of `lanes`.
    pub features: &'a [f32],
    /// The feature in each lane. Their number is a multiple of [`LANES`].
    pub lanes: &'a [u32],
    /// For each row 4, 8 or 12 values: its weight, and then its weighted targets.
    pub targets: &'a [f32],
    pub kinds: &'a [u32],
    pub sampling: Sampling,
    /// A node with no more rows than this is a leaf.
    pub leaf: usize,
    pub backend: Backend,
}

/// The arrays of a [`super::Forest`], and each lane's total gain.
#[derive(Default)]
pub struct Grown {
    pub nodes: Vec<Node>,
    pub spans: Vec<[u32; 2]>,
    pub starts: Vec<[u64; 2]>,
    pub kinds: Vec<u32>,
    pub weights: Vec<f64>,
    pub gains: Vec<f64>,
}

/// The `features` and `lanes` of a [`Training`]. Each lane tries one threshold at a node, so where
/// there are few features, each fills several lanes.
pub fn fill_lanes(rows: &[f32], width: usize, runner: &Runner) -> Result<(Vec<f32>, Vec<u32>)> {
    ensure!(width > 0, "a forest needs a feature");
    let n_lanes = width.max(2 * LANES).next_multiple_of(LANES);
    let lanes: Vec<u32> = (0..width as u32).cycle().take(n_lanes).collect();
    let mut features = Vec::new();
    reserve(&mut features, rows.len() / width * n_lanes)?;
    for (at, row) in rows.chunks_exact(width).enumerate() {
        runner.check_row(at, n_lanes)?;
        features.extend(lanes.iter().map(|&feature| row[feature as usize]));
    }
    Ok((features, lanes))
}

pub fn grow(training: &Training, n_trees: usize, runner: &Runner) -> Result<Grown> {
    let n_rows = training.kinds.len();
    let n_lanes = training.lanes.len();
    ensure!(n_rows > 0 && n_rows < 1 << 31, "a forest takes 1 to 2³¹ rows, got {n_rows}");
    ensure!(
        n_lanes > 0 && n_lanes.is_multiple_of(LANES),
        "the lanes must be a multiple of {LANES}"
    );
    ensure_shape(training.features, n_rows, n_lanes)?;
    let n_targets = training.targets.len() / n_rows;
    ensure_shape(training.targets, n_rows, n_targets)?;
    let mut trees = Vec::new();
    reserve(&mut trees, n_trees)?;
    trees.resize_with(n_trees, Grown::default);
    let tasks = trees.iter_mut().enumerate();
    runner.for_each(tasks, 20 * n_rows * n_lanes, |grower: &mut Grower, (number, tree)| {
        training.backend.run(Growth { grower, training, number, runner })?;
        tree.append(&grower.tree)
    })?;

    let mut forest = Grown { starts: vec![[0, 0]], ..Grown::default() };
    let n_nodes = trees.iter().map(|tree| tree.nodes.len()).sum();
    reserve(&mut forest.nodes, n_nodes)?;
    reserve(&mut forest.spans, n_nodes)?;
    let n_members = trees.iter().map(|tree| tree.kinds.len()).sum();
    reserve(&mut forest.kinds, n_members)?;
    reserve(&mut forest.weights, n_members)?;
    for tree in trees {
        runner.check()?;
        forest.append(&tree)?;
        forest.starts.push([forest.nodes.len() as u64, forest.kinds.len() as u64]);
    }
    Ok(forest)
}

impl Grown {
    fn append(&mut self, tree: &Self) -> Result<()> {
        reserve(&mut self.nodes, tree.nodes.len())?;
        reserve(&mut self.kinds, tree.kinds.len())?;
        reserve(&mut self.weights, tree.weights.len())?;
        reserve(&mut self.spans, tree.spans.len())?;
        self.nodes.extend(&tree.nodes);
        self.spans.extend(&tree.spans);
        self.kinds.extend(&tree.kinds);
        self.weights.extend(&tree.weights);
        self.gains.resize(tree.gains.len(), 0.0);
        self.gains.iter_mut().zip(&tree.gains).for_each(|(total, gain)| *total += gain);
        Ok(())
    }
}

/// The task of growing one tree.
struct Growth<'a> {
    grower: &'a mut Grower,
    training: &'a Training<'a>,
    number: usize,
    runner: &'a Runner<'a>,
}

impl Task for Growth<'_> {
    type Output = Result<()>;

    #[inline(always)]
    fn run<C: Cpu>(self, cpu: C) -> Result<()> {
        let Self { grower, training, number, runner } = self;
        match training.targets.len() / training.kinds.len() {
            4 => grower.grow::<4>(cpu.floats(), training, number, runner),
            8 => grower.grow::<8>(cpu.floats(), training, number, runner),
            12 => grower.grow::<12>(cpu.floats(), training, number, runner),
            _ => Err(Error::Invalid("a target must have 4, 8 or 12 values".into())),
        }
    }
}

/// One thread's scratch space.
#[derive(Default)]
struct Grower {
    tree: Grown,
    /// The rows that choose the splits, and those that only fill the leaves.
    rows: [Vec<u32>; 2],
    /// For each kind, the index of its latest member.
    member_of: Vec<u32>,
}

impl Grower {
    #[inline(always)]
    fn grow<const G: usize>(
        &mut self,
        zero: impl Floats,
        data: &Training,
        number: usize,
        runner: &Runner,
    ) -> Result<()> {
        self.start(data, number)?;
        let n_lanes = data.lanes.len();
        let targets = data.targets.as_chunks::<G>().0;
        let splitter = Splitter {
            zero,
            features: data.features.as_chunks().0,
            n_blocks: n_lanes / LANES,
            targets,
        };
        let mut rng = Rng::with_seed(data.sampling.hash(number, u32::MAX as usize));
        // Left children come off the stack first, so the members end up in the order of the leaves.
        let mut stack = vec![(0, [0..self.rows[0].len(), 0..self.rows[1].len()])];
        while let Some((at, ranges)) = stack.pop() {
            runner.check_at(at * 16 + 15)?;
            let in_bag = &self.rows[0][ranges[0].clone()];
            let n_rows = ranges[0].len() + ranges[1].len();
            self.tree.nodes[at][N_ROWS] = n_rows as u32;
            let kind = |row: &u32| data.kinds[*row as usize];
            let is_leaf =
                n_rows <= data.leaf || in_bag.iter().all(|row| kind(row) == kind(&in_bag[0]));
            let Some(split) =
                (if is_leaf { None } else { splitter.best(in_bag, &mut rng, runner)? })
            else {
                self.tree.spans[at] = self.fill_leaf(data.kinds, targets, &ranges);
                continue;
            };
            if in_bag.len() >= LEAST_ROWS_FOR_IMPORTANCE {
                self.tree.gains[split.lane] += f64::from(split.gain);
            }
            let goes_left =
                |row: u32| data.features[row as usize * n_lanes + split.lane] <= split.threshold;
            let mut middles = [0; 2];
            for ((rows, range), middle) in self.rows.iter_mut().zip(&ranges).zip(&mut middles) {
                *middle = range.start + partition(&mut rows[range.clone()], goes_left);
            }
            let is_parted = ranges[0].start < middles[0] && middles[0] < ranges[0].end;
            ensure!(is_parted, "a feature is not finite, or another thread changed it");
            let left = self.tree.nodes.len();
            let node = &mut self.tree.nodes[at];
            (node[FEATURE], node[THRESHOLD], node[LEFT]) =
                (data.lanes[split.lane], split.threshold.to_bits(), left as u32);
            self.tree.nodes.extend([Node::default(); 2]);
            self.tree.spans.extend([[0, 0]; 2]);
            stack.push((left + 1, [0, 1].map(|part| middles[part]..ranges[part].end)));
            stack.push((left, [0, 1].map(|part| ranges[part].start..middles[part])));
        }
        let Grown { nodes, spans, .. } = &mut self.tree;
        for at in (0..nodes.len()).rev() {
            if let left @ 1.. = nodes[at][LEFT] as usize {
                spans[at] = [spans[left][0], spans[left + 1][1]];
            }
        }
        Ok(())
    }

    /// Draws the rows, and makes room for the largest tree that they could give.
    #[inline(always)]
    fn start(&mut self, data: &Training, number: usize) -> Result<()> {
        let n_rows = data.kinds.len();
        for (rows, role) in self.rows.iter_mut().zip([Role::InBag, Role::Kept]) {
            refill(rows, n_rows, 0)?;
            let mut n_drawn = 0;
            for row in 0..n_rows {
                rows[n_drawn] = row as u32;
                n_drawn += usize::from(data.sampling.role(number, row) == role);
            }
            rows.truncate(n_drawn);
        }
        let n_kept = self.rows[0].len() + self.rows[1].len();
        if self.member_of.is_empty() {
            self.member_of =
                filled(data.kinds.iter().max().map_or(0, |&most| most as usize + 1), 0)?;
        }
        let tree = &mut self.tree;
        refill(&mut tree.gains, data.lanes.len(), 0.0)?;
        refill(&mut tree.nodes, 1, Node::default())?;
        reserve(&mut tree.nodes, 2 * n_kept)?;
        refill(&mut tree.spans, 1, [0, 0])?;
        reserve(&mut tree.spans, 2 * n_kept)?;
        tree.kinds.clear();
        tree.weights.clear();
        reserve(&mut tree.kinds, n_kept)?;
        reserve(&mut tree.weights, n_kept)
    }

    /// Adds a member for each kind among these rows, and returns their span.
    #[inline(always)]
    fn fill_leaf<const G: usize>(
        &mut self,
        kinds: &[u32],
        targets: &[[f32; G]],
        ranges: &[Range<usize>; 2],
    ) -> [u32; 2] {
        let first = self.tree.kinds.len();
        let tree = &mut self.tree;
        for (rows, range) in self.rows.iter().zip(ranges) {
            for &row in &rows[range.clone()] {
                let kind = kinds[row as usize];
                let weight = f64::from(targets[row as usize][0]);
                let member = &mut self.member_of[kind as usize];
                // A stale index, from an earlier leaf or tree, fails one of these two tests.
                if *member as usize >= first && tree.kinds.get(*member as usize) == Some(&kind) {
                    tree.weights[*member as usize] += weight;
                } else {
                    *member = tree.kinds.len() as u32;
                    tree.kinds.push(kind);
                    tree.weights.push(weight);
                }
            }
        }
        [first as u32, tree.kinds.len() as u32]
    }
}

/// Moves the rows that go left to the front, with no branch. Returns their number.
#[inline(always)]
fn partition(rows: &mut [u32], goes_left: impl Fn(u32) -> bool) -> usize {
    let mut n_left = 0;
    for part in spans(0..rows.len(), 64) {
        // Do all the comparisons first, so that their loads do not wait for the swaps.
        let tests = rows[part.clone()].iter().rev();
        let mut bits = tests.fold(0, |bits, &row| 2 * bits + u64::from(goes_left(row)));
        for at in part {
            rows.swap(at, n_left);
            n_left += bits as usize & 1;
            bits >>= 1;
        }
    }
    n_left
}
