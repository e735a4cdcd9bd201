//! The nearest rows that one query has met so far, by their exact distances.

use super::Search;

#[derive(Clone, Copy)]
pub(super) struct Found {
    /// The squared distance, in the frame's unit.
    pub square: f64,
    pub row: u32,
}

impl Found {
    pub const NOTHING: Self = Self { square: f64::INFINITY, row: 0 };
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
    let blocks = (sums[0] + sums[2]) + (sums[1] + sums[3]);
    a_rest.iter().zip(b_rest).fold(blocks, |sum, (&x, &y)| sum + square(x, y))
}

impl Search<'_> {
    /// Puts `row` in its place in the sorted list `nearest`, if it has one there. Returns the
    /// distance of the list's last row, if that has changed and is finite.
    #[inline(always)]
    pub(super) fn offer(&self, query: usize, row: u32, nearest: &mut [Found]) -> Option<f64> {
        let point = self.points.row(row as usize);
        let square = squared_distance(point, self.queries.row(query), self.frame.scale);
        let comes_before = |other: &Found| {
            square < other.square
                || square == other.square
                    && (point, row) < (self.points.row(other.row as usize), other.row)
        };
        let last = nearest.len() - 1;
        if !comes_before(&nearest[last]) {
            return None;
        }
        let mut at = last;
        while at > 0 && comes_before(&nearest[at - 1]) {
            nearest[at] = nearest[at - 1];
            at -= 1;
        }
        nearest[at] = Found { square, row };
        Some(nearest[last].square.sqrt()).filter(|distance| distance.is_finite())
    }
}
