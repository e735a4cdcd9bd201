//! Which method is fastest for a tile. The constants are from `cargo bench gram_`.

use crate::inversions::lanes::{MAX_MERGED_ITEMS, lane_bytes};
use crate::inversions::packed::{MAX_PACKED_ITEMS, Wanted};
use crate::inversions::planes::MAX_LEVELS;
use crate::inversions::table::{MAX_BUCKETS, MAX_TABLE_ITEMS, TABLE_LANES};
use crate::kernel::{Options, Pairs, Strategy};
use crate::ranking::n_pairs;
use crate::simd::PANEL;

/// What sweeping two full rankings costs for each item and each doubling of their number.
const SWEEP_NANOS: f64 = 0.6;
/// Allocating the panels.
const SETUP_NANOS: f64 = 1000.0;
/// Moving one place into its lane.
const TRANSPOSING_NANOS: f64 = 1.0;
/// A sweep with ties or gaps makes two more passes.
const SWEEP_TIES_COST: f64 = 2.0;
/// A merge sorts the ties twice, and counts the gaps in a pass of their own.
const MERGE_TIES_COST: f64 = 1.4;
const MERGE_GAPS_COST: f64 = 1.15;
/// Adding one item to its cell of a table.
const TABLE_ITEM_NANOS: f64 = 0.7;

/// Sorting one item, which bit planes do without.
const SORTING_NANOS: f64 = 8.0;
/// Bit planes take this much for one item at one level, for a pair of planes beyond their
/// popcount, and for each bit of that.
const LEVEL_NANOS: f64 = 0.25;
const PLANE_NANOS: f64 = 5.0;
const PLANE_BIT_NANOS: f64 = 0.004;

/// The most levels at which bit planes beat the other methods, or 0.
pub(super) fn most_levels(pairs: Pairs, wanted: Wanted, options: Options) -> usize {
    let [x, y] = pairs.sides();
    let upper = matches!(pairs, Pairs::Within(_));
    let n_x = x.n_rows();
    let n_y = y.n_rows();
    let n_items = x.n_items();
    let are_faster = |&levels: &usize| {
        let n_buckets = [levels; 2];
        let work =
            Work { n_x, n_y, upper, n_items, n_buckets, has_ties: true, has_gaps: false, wanted };
        let (n_rows, n_values) = if upper { (n_x, n_x * n_x / 2) } else { (n_x + n_y, n_x * n_y) };
        let k = n_items as f64;
        let levels = levels as f64;
        let n_entries = (n_rows * n_items) as f64;
        let value =
            (levels + 1.0).powi(2) * PLANE_NANOS + (levels - 1.0).powi(2) * k * PLANE_BIT_NANOS;
        let planes = n_entries * levels * LEVEL_NANOS + n_values as f64 * value;
        work.nanos(options).iter().all(|(_, nanos)| planes < nanos + n_entries * SORTING_NANOS)
    };
    match (options.strategy, pairs) {
        (Strategy::Planes, _) => MAX_LEVELS,
        (Strategy::Auto, Pairs::Within(_) | Pairs::Between(..)) => {
            (2..=MAX_LEVELS).take_while(are_faster).last().unwrap_or(0)
        }
        _ => 0,
    }
}

/// The shape of a tile.
#[derive(Clone, Copy)]
pub(super) struct Work {
    pub n_x: usize,
    pub n_y: usize,
    /// Only the upper triangle is needed.
    pub upper: bool,
    pub n_items: usize,
    /// The most in a ranking of each side.
    pub n_buckets: [usize; 2],
    pub has_ties: bool,
    pub has_gaps: bool,
    pub wanted: Wanted,
}

impl Work {
    /// The method that `options` ask for if it can do this work, or else the fastest.
    pub(super) fn method(self, options: Options) -> Strategy {
        let possible = self.nanos(options).into_iter().filter(|(_, nanos)| nanos.is_finite());
        let key = |(method, nanos): (Strategy, f64)| (method != options.strategy, nanos as u64);
        possible.min_by_key(|&entry| key(entry)).map_or(Strategy::Sweep, |(method, _)| method)
    }

    fn nanos(self, options: Options) -> [(Strategy, f64); 4] {
        let Self {
            n_x,
            n_y,
            upper,
            n_items,
            n_buckets: [rows, columns],
            has_ties,
            has_gaps,
            wanted,
        } = self;
        let k = n_items as f64;
        let speeds = options.backend.speeds();
        let is_full = !has_ties && !has_gaps;
        let log_k = k.max(16.0).log2();
        let factor = |applies: bool, cost: f64| if applies { cost } else { 1.0 };
        // The pairs of rankings that a method compares if it takes `lanes` of `y` at once.
        let compared = |lanes: usize| {
            let all = n_x * n_y.next_multiple_of(lanes);
            (if upper { (all + n_x * lanes) / 2 } else { all }) as f64
        };

        let swept = compared(1) * (k + 16.0) * log_k.max(8.0) * SWEEP_NANOS;
        let swept = swept * factor(!is_full, SWEEP_TIES_COST);

        let passes = if is_full { 1 } else { wanted.n_passes(has_ties, has_gaps) };
        let n_packed =
            n_x.next_multiple_of(PANEL) + if upper { 0 } else { n_y.next_multiple_of(PANEL) };
        let per_bit = compared(PANEL) / speeds.packed_pairs + n_packed as f64 / speeds.packing;
        let packed = SETUP_NANOS + (passes as u64 * (n_pairs(n_items) + 64)) as f64 * per_bit;

        // A sort has log K · (log K + 1) / 2 stages, and counting costs 4 more for each merge.
        let bytes = (k + 32.0) * log_k * (log_k + 9.0) / 2.0 * lane_bytes(n_items) as f64;
        let sorts = compared(speeds.vector_bytes / lane_bytes(n_items));
        let setup = SETUP_NANOS + n_y as f64 * k * TRANSPOSING_NANOS;
        let extra = factor(has_ties, MERGE_TIES_COST) * factor(has_gaps, MERGE_GAPS_COST);
        let merged = setup + sorts * bytes / speeds.merged_bytes * extra;

        let cells = (rows * (columns + 8) + 256) as f64;
        let tabled =
            setup + compared(TABLE_LANES) * (k * TABLE_ITEM_NANOS + cells * speeds.cell_nanos);
        let can_table = n_items <= MAX_TABLE_ITEMS && columns <= MAX_BUCKETS;

        let only_if =
            |is_possible: bool, nanos: f64| if is_possible { nanos } else { f64::INFINITY };
        [
            (Strategy::Sweep, swept),
            (Strategy::Embedding, only_if(n_items <= MAX_PACKED_ITEMS, packed)),
            (Strategy::Merge, only_if(n_items <= MAX_MERGED_ITEMS, merged)),
            (Strategy::Table, only_if(can_table, tabled)),
        ]
    }
}
