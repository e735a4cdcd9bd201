//! Checks of the buffers that callers pass.

use crate::error::ensure;
use crate::simd::Backend;
use crate::{Result, Runner};

/// Checks that a buffer holds exactly `rows` rows of `width` values.
pub(crate) fn ensure_shape<T>(buffer: &[T], rows: usize, width: usize) -> Result<()> {
    ensure!(
        rows.checked_mul(width) == Some(buffer.len()),
        "expected {rows} rows of {width} values, got {} values",
        buffer.len()
    );
    Ok(())
}

#[inline(always)]
pub(crate) fn all_finite(values: &[f64]) -> bool {
    values.iter().fold(true, |all, value| all & value.is_finite())
}

/// Whether any value is at least `bound` in size. NaN is not.
pub fn any_reaches(values: &[f64], bound: f64, runner: &Runner) -> Result<bool> {
    let backend = Backend::current()?;
    for part in runner.strides(values.len()) {
        let part = &values[part?];
        if backend.vectorize(
            #[inline(always)]
            || part.iter().fold(false, |any, value| any | (value.abs() >= bound)),
        ) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The number of rows of `width` finite values in a decoder's input.
pub(crate) fn finite_rows(values: &[f64], width: usize, runner: &Runner) -> Result<usize> {
    ensure!(width > 0, "a problem needs at least one value");
    ensure_shape(values, values.len() / width, width)?;
    for (row, problem) in values.chunks(width).enumerate() {
        runner.check_row(row, width)?;
        ensure!(all_finite(problem), "problem {row} holds NaN or infinity");
    }
    Ok(values.len() / width)
}
