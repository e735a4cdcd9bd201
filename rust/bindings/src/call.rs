//! What every binding does: borrow arrays, release the GIL, watch for Ctrl-C, convert errors.

use std::sync::OnceLock;

use numpy::ndarray::Dimension;
use numpy::{
    Element, PyArray2, PyArrayMethods, PyReadonlyArray, PyReadonlyArray2, PyReadwriteArray,
    PyUntypedArrayMethods,
};
use permlearn::{Batch, Error, Runner, Values};
use pyo3::exceptions::{PyKeyboardInterrupt, PyMemoryError, PyValueError};
use pyo3::prelude::*;

pub fn to_python(error: Error) -> PyErr {
    match error {
        Error::Invalid(message) => PyValueError::new_err(message),
        Error::OutOfMemory { .. } => PyMemoryError::new_err(error.to_string()),
        Error::Interrupted => PyKeyboardInterrupt::new_err(()),
    }
}

/// Runs `work` without the GIL. If a signal handler raises meanwhile, so does this.
pub fn run<R: Send>(
    py: Python<'_>,
    threads: usize,
    work: impl FnOnce(&Runner) -> permlearn::Result<R> + Send,
) -> PyResult<R> {
    let raised = OnceLock::new();
    let result = py.detach(|| {
        let interrupted = || match Python::try_attach(|py| py.check_signals()) {
            Some(Err(error)) => raised.set(error).is_ok(),
            _ => false,
        };
        work(&Runner::interruptible(threads, &interrupted))
    });
    raised.into_inner().map_or(result.map_err(to_python), Err)
}

/// `as_slice` alone also accepts Fortran order, and would scramble the rows.
fn ensure_c_order(is_c_contiguous: bool) -> PyResult<()> {
    match is_c_contiguous {
        true => Ok(()),
        false => Err(PyValueError::new_err("expected a C-contiguous array")),
    }
}

pub fn read<'a, T: Element, D: Dimension>(array: &'a PyReadonlyArray<T, D>) -> PyResult<&'a [T]> {
    ensure_c_order(array.is_c_contiguous())?;
    Ok(array.as_slice()?)
}

pub fn write<'a, T: Element, D: Dimension>(
    array: &'a mut PyReadwriteArray<T, D>,
) -> PyResult<&'a mut [T]> {
    ensure_c_order(array.is_c_contiguous())?;
    Ok(array.as_slice_mut()?)
}

pub enum Rankings<'py> {
    Real(PyReadonlyArray2<'py, f64>),
    Whole(PyReadonlyArray2<'py, i64>),
}

/// Not derived, which would format an error message for each variant that does not match.
impl<'py> FromPyObject<'_, 'py> for Rankings<'py> {
    type Error = PyErr;

    fn extract(array: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        Ok(match array.cast::<PyArray2<i64>>() {
            Ok(whole) => Self::Whole(whole.try_readonly()?),
            Err(_) => Self::Real(array.cast::<PyArray2<f64>>()?.try_readonly()?),
        })
    }
}

impl Rankings<'_> {
    pub fn batch(&self) -> PyResult<Batch<'_>> {
        let batch = match self {
            Self::Real(array) => Batch::new(Values::Real(read(array)?), array.shape()[1]),
            Self::Whole(array) => Batch::new(Values::Whole(read(array)?), array.shape()[1]),
        };
        batch.map_err(to_python)
    }
}
