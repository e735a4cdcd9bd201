//! Copies the upper triangle of a matrix to the lower.

use crate::memory::refill;
use crate::parallel::spans;
use crate::{Result, Runner};

/// A block passes through a buffer of this many rows and columns, so that the matrix is both read
/// and written along its rows. It is no power of two, at which a column of the buffer would map to
/// few cache sets.
const SIDE: usize = 136;

pub(super) fn mirror(matrix: &mut [f64], n: usize, runner: &Runner) -> Result<()> {
    let (mut lower, upper): (Vec<_>, Vec<_>) =
        matrix.chunks_mut(n).enumerate().map(|(i, row)| row.split_at_mut(i)).unzip();
    runner.for_each(lower.chunks_mut(SIDE).rev(), SIDE * n, |buffer: &mut Vec<_>, band| {
        let top = band[0].len();
        let height = band.len();
        refill(buffer, top.min(SIDE), [0.0; SIDE])?;
        for columns in spans(0..top, SIDE) {
            for (j, line) in columns.clone().zip(&mut *buffer) {
                line[..height].copy_from_slice(&upper[j][top - j..][..height]);
            }
            for (offset, row) in (0..SIDE).zip(&mut *band) {
                let cells = row[columns.clone()].iter_mut().zip(&*buffer);
                cells.for_each(|(slot, line)| *slot = line[offset]);
            }
        }
        for row in band {
            let i = row.len();
            (top..i).for_each(|j| row[j] = upper[j][i - j]);
        }
        Ok(())
    })
}
