//! Measures a query's candidates in double precision, and puts them in order.

use std::cmp::Ordering;

use super::{Points, Search, TOO_LARGE};
use crate::Result;
use crate::error::ensure;
use crate::memory::filled;

/// Up to this many rows, counting the nearer ones for each is faster than a sort.
const MOST_COUNTED: usize = 128;
/// The counts for this many rows are kept side by side, in registers.
const COUNTED_AT_ONCE: usize = 16;

/// A query, and the place for its nearest rows and their distances.
#[derive(Default)]
pub(super) struct Answer<'a> {
    pub position: &'a [f64],
    pub distances: &'a mut [f64],
    pub rows: &'a mut [i64],
}

#[derive(Clone, Copy, Default)]
pub(super) struct Found {
    /// The squared distance, in the frame's unit.
    pub square: f64,
    pub row: u32,
}

impl Found {
    /// The leading bits of the square in single precision, which leave room for an index. Numbers
    /// that are not negative are in the order of their bits.
    #[inline(always)]
    fn rough_square(&self) -> i32 {
        (self.square as f32).to_bits().cast_signed() & !(MOST_COUNTED as i32 - 1)
    }
}

/// Room for one query's candidates.
pub(super) struct Measured<'a> {
    search: Search<'a>,
    found: Vec<Found>,
    ordered: [Found; MOST_COUNTED],
    keys: [i32; MOST_COUNTED],
}

impl<'a> Measured<'a> {
    pub fn new(search: Search<'a>, most_rows: usize) -> Result<Self> {
        Ok(Self {
            search,
            found: filled(most_rows, Found::default())?,
            ordered: [Found::default(); MOST_COUNTED],
            keys: [0; MOST_COUNTED],
        })
    }

    /// The nearest of more than enough rows, in no order.
    pub fn nearest(&mut self, position: &[f64], rows: &[u32]) -> &[Found] {
        let Search { points, count, .. } = self.search;
        self.measure(position, rows);
        self.found[..rows.len()].select_nth_unstable_by(count, |a, b| nearer(points, a, b)).0
    }

    #[inline(always)]
    pub fn answer(&mut self, rows: &[u32], answer: &mut Answer) -> Result<()> {
        let Search { points, frame, count, .. } = self.search;
        self.measure(answer.position, rows);
        let ordered = if rows.len() <= MOST_COUNTED {
            self.order_by_counting(rows.len())
        } else {
            let found = &mut self.found[..rows.len()];
            found.sort_unstable_by(|a, b| nearer(points, a, b));
            found
        };
        for ((distance, row), found) in
            answer.distances.iter_mut().zip(&mut *answer.rows).zip(ordered)
        {
            *distance = found.square;
            *row = found.row.into();
        }
        // The roots have a loop of their own. In the one above, the vectorised code would also take
        // the root of each row's index, whose bits make a subnormal float. That is many times slower.
        let unit = frame.scale.recip();
        for distance in &mut *answer.distances {
            *distance = distance.sqrt() * unit;
        }
        ensure!(answer.distances[count - 1].powi(2).is_finite(), "{TOO_LARGE}");
        Ok(())
    }

    /// In a loop of its own, so that the cache misses overlap.
    #[inline(always)]
    fn measure(&mut self, position: &[f64], rows: &[u32]) {
        let Search { points, frame, .. } = self.search;
        for (found, &row) in self.found.iter_mut().zip(rows) {
            let square = squared_distance(points.row(row as usize), position, frame.scale);
            *found = Found { square, row };
        }
    }

    /// A row's place is the number of rows with a smaller key, which takes no branch to count. Each
    /// key ends in its row's index, so that all differ. Near ties are then sorted exactly.
    #[inline(always)]
    fn order_by_counting(&mut self, n_rows: usize) -> &mut [Found] {
        let found = &self.found[..n_rows];
        for (index, (key, found)) in (0..).zip(self.keys.iter_mut().zip(found)) {
            *key = found.rough_square() | index;
        }
        let blocks = self.keys.as_chunks::<COUNTED_AT_ONCE>().0;
        for (own_keys, found) in blocks.iter().zip(found.chunks(COUNTED_AT_ONCE)) {
            let mut places = [0; COUNTED_AT_ONCE];
            for key in &self.keys[..n_rows] {
                for (place, own_key) in places.iter_mut().zip(own_keys) {
                    *place += u32::from(key < own_key);
                }
            }
            for (place, &found) in places.into_iter().zip(found) {
                self.ordered[place as usize] = found;
            }
        }
        let ordered = &mut self.ordered[..n_rows];
        for run in ordered.chunk_by_mut(|a, b| a.rough_square() == b.rough_square()) {
            if run.len() > 1 {
                run.sort_unstable_by(|a, b| nearer(self.search.points, a, b));
            }
        }
        ordered
    }
}

/// It sums in a fixed order, so that every backend gives the same bits.
#[inline(always)]
pub(super) fn squared_distance(a: &[f64], b: &[f64], scale: f64) -> f64 {
    let (a_blocks, a_rest) = a.as_chunks::<4>();
    let (b_blocks, b_rest) = b.as_chunks::<4>();
    let square = |x: f64, y: f64| ((x - y) * scale).powi(2);
    let mut sums = [0.0; 4];
    for (a, b) in a_blocks.iter().zip(b_blocks) {
        for lane in 0..4 {
            sums[lane] += square(a[lane], b[lane]);
        }
    }
    let rest = a_rest.iter().zip(b_rest).fold(0.0, |sum, (&x, &y)| sum + square(x, y));
    sums[0] + sums[1] + sums[2] + sums[3] + rest
}

#[inline(always)]
fn nearer(points: Points, a: &Found, b: &Found) -> Ordering {
    let by_coordinates = || {
        let [left, right] = [a, b].map(|found| points.row(found.row as usize));
        left.partial_cmp(right).unwrap_or(Ordering::Equal).then(a.row.cmp(&b.row))
    };
    // Numbers that are not negative are in the order of their bits.
    a.square.to_bits().cmp(&b.square.to_bits()).then_with(by_coordinates)
}
