//! Functions of each ranking of a batch.

use numpy::{PyReadonlyArray1, PyReadwriteArray2};
use permlearn::embed::Embedding;
use permlearn::inversions::count_pairs_by_row;
use pyo3::prelude::*;

use crate::call::{Rankings, read, run, write};

type Out<'py> = PyReadwriteArray2<'py, f64>;

fn embed(embedding: Embedding, rankings: Rankings, mut out: Out, threads: usize) -> PyResult<()> {
    let py = out.py();
    let batch = rankings.batch()?;
    let out = write(&mut out)?;
    run(py, threads, |runner| embedding.embed(&batch, out, runner))
}

#[pyfunction]
pub fn embed_kemeny(
    rankings: Rankings,
    interleave: bool,
    out: Out,
    threads: usize,
) -> PyResult<()> {
    embed(Embedding::Kemeny { interleave }, rankings, out, threads)
}

#[pyfunction]
pub fn embed_hamming(rankings: Rankings, out: Out, threads: usize) -> PyResult<()> {
    embed(Embedding::Hamming, rankings, out, threads)
}

#[pyfunction]
pub fn embed_lehmer(rankings: Rankings, tie_weight: f64, out: Out, threads: usize) -> PyResult<()> {
    embed(Embedding::Lehmer { tie_weight }, rankings, out, threads)
}

#[pyfunction]
pub fn embed_weak_order(rankings: Rankings, out: Out, threads: usize) -> PyResult<()> {
    embed(Embedding::WeakOrder, rankings, out, threads)
}

#[pyfunction]
pub fn positions(py: Python, rankings: Rankings, dense: bool, mut out: Out) -> PyResult<()> {
    let batch = rankings.batch()?;
    let out = write(&mut out)?;
    run(py, 1, |runner| batch.positions(dense, out, runner))
}

#[pyfunction]
pub fn pairwise_preferences(
    py: Python,
    rankings: Rankings,
    weights: PyReadonlyArray1<f64>,
    or_tied: bool,
    mut out: Out,
) -> PyResult<()> {
    let batch = rankings.batch()?;
    let weights = read(&weights)?;
    let out = write(&mut out)?;
    run(py, 1, |runner| {
        permlearn::embed::pairwise_preferences(&batch, weights, or_tied, out, runner)
    })
}

#[pyfunction]
pub fn count_pairs(
    py: Python,
    x: Rankings,
    y: Rankings,
    mut out: PyReadwriteArray2<u64>,
) -> PyResult<()> {
    let x = x.batch()?;
    let y = y.batch()?;
    let out = write(&mut out)?;
    run(py, 1, |runner| count_pairs_by_row(&x, &y, out, runner))
}

#[pyfunction]
pub fn any_reaches(py: Python, values: PyReadonlyArray1<f64>, bound: f64) -> PyResult<bool> {
    let values = read(&values)?;
    run(py, 1, |runner| permlearn::any_reaches(values, bound, runner))
}
