//! Allocation that fails with an error, where `vec!` would abort the host process.

use crate::{Error, Result};

/// Makes room for `extra` more elements.
pub(crate) fn reserve<T>(buffer: &mut Vec<T>, extra: usize) -> Result<()> {
    buffer
        .try_reserve(extra)
        .map_err(|_| Error::OutOfMemory { bytes: extra.saturating_mul(size_of::<T>()) })
}

/// Replaces the contents with `len` copies of `value`, reusing the allocation.
#[inline]
pub(crate) fn refill<T: Clone>(buffer: &mut Vec<T>, len: usize, value: T) -> Result<()> {
    buffer.clear();
    reserve(buffer, len)?;
    buffer.resize(len, value);
    Ok(())
}

pub(crate) fn filled<T: Clone>(len: usize, value: T) -> Result<Vec<T>> {
    let mut buffer = Vec::new();
    refill(&mut buffer, len, value)?;
    Ok(buffer)
}

pub(crate) fn collected<T>(items: impl ExactSizeIterator<Item = T>) -> Result<Vec<T>> {
    let mut buffer = Vec::new();
    reserve(&mut buffer, items.len())?;
    buffer.extend(items);
    Ok(buffer)
}
