//! The decoders. Each takes one problem a row, and learns the number of items from `out`.

use std::time::Duration;

use numpy::{PyArray1, PyReadonlyArray2, PyReadwriteArray2, PyUntypedArrayMethods};
use permlearn::decode::{Engine, Layout, Settings};
use permlearn::simd::Backend;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::call::{read, run, write};

type Problems<'py> = PyReadonlyArray2<'py, f64>;
type Out<'py> = PyReadwriteArray2<'py, i64>;
type Column<'py, T> = Bound<'py, PyArray1<T>>;

#[pyfunction]
pub fn decode_lehmer(py: Python, codes: Problems, mut out: Out, threads: usize) -> PyResult<()> {
    let k = out.shape()[1];
    let codes = read(&codes)?;
    let out = write(&mut out)?;
    run(py, threads, |runner| permlearn::embed::decode_lehmer(codes, k, out, runner))
}

#[pyfunction]
pub fn solve_assignments(
    py: Python,
    costs: Problems,
    maximize: bool,
    mut out: Out,
    threads: usize,
) -> PyResult<()> {
    let k = out.shape()[1];
    let costs = read(&costs)?;
    let out = write(&mut out)?;
    run(py, threads, |runner| permlearn::decode::solve_assignments(costs, k, maximize, out, runner))
}

/// Returns the costs, their lower bounds, and whether each is proved.
#[pyfunction]
pub fn solve_orderings<'py>(
    problems: Problems<'py>,
    layout: &str,
    ties: bool,
    work: f64,
    time_limit: f64,
    mut out: Out<'py>,
    threads: usize,
) -> PyResult<(Column<'py, f64>, Column<'py, f64>, Column<'py, bool>)> {
    let py = problems.py();
    let layout = match layout {
        "matrix" => Layout::Matrix,
        "margins" => Layout::Margins,
        "off_diagonal" => Layout::OffDiagonal,
        _ => return Err(PyValueError::new_err(format!("unknown layout {layout:?}"))),
    };
    let k = out.shape()[1];
    let problems = read(&problems)?;
    let out = write(&mut out)?;
    let solutions = run(py, threads, |runner| {
        let settings = Settings {
            layout,
            engine: if ties { Engine::WeakOrder } else { Engine::Kemeny },
            work: work as u64,
            time_limit: Duration::try_from_secs_f64(time_limit).ok(),
            backend: Backend::current()?,
        };
        permlearn::decode::solve_orderings(problems, k, settings, out, runner)
    })?;
    Ok((
        PyArray1::from_iter(py, solutions.iter().map(|s| s.cost)),
        PyArray1::from_iter(py, solutions.iter().map(|s| s.lower_bound)),
        PyArray1::from_iter(py, solutions.iter().map(|s| s.optimal)),
    ))
}
