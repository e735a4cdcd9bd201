//! Passes over a table of features.

use numpy::{
    PyReadonlyArray1, PyReadonlyArray2, PyReadwriteArray1, PyReadwriteArray2, PyUntypedArrayMethods,
};
use permlearn::tables;
use pyo3::prelude::*;

use crate::call::{Rankings, read, run, write};

type Table<'py> = PyReadonlyArray2<'py, f64>;

#[pyfunction]
pub fn hash_rows(values: Rankings, mut hashes: PyReadwriteArray1<u64>) -> PyResult<()> {
    let py = hashes.py();
    let hashes = write(&mut hashes)?;
    match &values {
        Rankings::Real(table) => {
            let values = read(table)?;
            run(py, 1, |runner| tables::hash_rows(values, tables::canonical_bits, hashes, runner))
        }
        Rankings::Whole(table) => {
            let values = read(table)?;
            run(py, 1, |runner| tables::hash_rows(values, i64::cast_unsigned, hashes, runner))
        }
    }
}

#[pyfunction]
pub fn number_hashes(
    hashes: PyReadonlyArray1<u64>,
    mut numbers: PyReadwriteArray1<i64>,
    mut firsts: PyReadwriteArray1<i64>,
) -> PyResult<usize> {
    let py = hashes.py();
    let hashes = read(&hashes)?;
    let numbers = write(&mut numbers)?;
    let firsts = write(&mut firsts)?;
    run(py, 1, |runner| tables::number_hashes(hashes, numbers, firsts, runner))
}

#[pyfunction]
pub fn summarize_columns(
    values: Table,
    weights: PyReadonlyArray1<f64>,
    mut out: PyReadwriteArray2<f64>,
) -> PyResult<()> {
    let py = out.py();
    let values = read(&values)?;
    let weights = read(&weights)?;
    let out = write(&mut out)?;
    run(py, 1, |runner| tables::summarize_columns(values, weights, out, runner))
}

#[pyfunction]
pub fn interpolate_columns(
    values: Table,
    knots: Table,
    images: Table,
    mut out: PyReadwriteArray2<f32>,
    threads: usize,
) -> PyResult<()> {
    let py = out.py();
    let width = values.shape()[1];
    let values = read(&values)?;
    let map = (read(&knots)?, read(&images)?);
    let out = write(&mut out)?;
    run(py, threads, |runner| tables::interpolate_columns(values, width, map, out, runner))
}
