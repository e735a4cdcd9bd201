//! Functions of sparse rankings, which come as an object with the fields of [`Arrays`].

use numpy::{PyArray1, PyReadonlyArray1, PyReadwriteArray1, PyReadwriteArray2};
use permlearn::Lists;
use permlearn::likelihood::{Likelihood, Output, Ties};
use pyo3::prelude::*;

use crate::call::{Rankings, read, run, to_python, write};

type Column<'py, T> = Bound<'py, PyArray1<T>>;
type Floats<'py> = PyReadonlyArray1<'py, f64>;

#[derive(FromPyObject)]
pub struct Arrays<'py> {
    starts: PyReadonlyArray1<'py, i64>,
    columns: PyReadonlyArray1<'py, u32>,
    places: PyReadonlyArray1<'py, u32>,
    n_items: usize,
    rest_last: bool,
}

impl Arrays<'_> {
    fn lists(&self) -> PyResult<Lists<'_>> {
        let starts = read(&self.starts)?;
        let items = read(&self.columns)?;
        Lists::new(starts, items, read(&self.places)?, self.n_items, self.rest_last)
            .map_err(to_python)
    }
}

#[pyfunction]
pub fn list_preferences(
    lists: Arrays,
    weights: Floats,
    mut out: PyReadwriteArray2<f64>,
) -> PyResult<()> {
    let py = out.py();
    let lists = lists.lists()?;
    let weights = read(&weights)?;
    let out = write(&mut out)?;
    run(py, 1, |runner| lists.preferences(weights, out, runner))
}

#[pyfunction]
pub fn list_rows(
    rankings: Rankings,
    mut items: PyReadwriteArray2<u32>,
    mut places: PyReadwriteArray2<u32>,
) -> PyResult<()> {
    let py = items.py();
    let batch = rankings.batch()?;
    let items = write(&mut items)?;
    let places = write(&mut places)?;
    run(py, 1, |runner| permlearn::list_rows(&batch, items, places, runner))
}

#[pyfunction]
pub fn list_distinct<'py>(
    lists: Arrays<'py>,
    weights: Floats,
) -> PyResult<(Column<'py, i64>, Column<'py, f64>)> {
    let py = lists.starts.py();
    let lists = lists.lists()?;
    let weights = read(&weights)?;
    let (firsts, totals) = run(py, 1, |runner| lists.distinct(weights, runner))?;
    Ok((PyArray1::from_vec(py, firsts), PyArray1::from_vec(py, totals)))
}

#[pyfunction]
pub fn list_groups(lists: Arrays<'_>, ties_join: bool) -> PyResult<Column<'_, u32>> {
    let py = lists.starts.py();
    let lists = lists.lists()?;
    Ok(PyArray1::from_vec(py, run(py, 1, |runner| lists.groups(ties_join, runner))?))
}

/// `davidson` has the sizes of ties and their log weights. `out` gets each row's log-likelihood,
/// and each parameter's gradient and curvature.
#[pyfunction]
pub fn plackett_luce(
    lists: Arrays,
    weights: Floats,
    scores: Floats,
    by_entry: bool,
    davidson: Option<(PyReadonlyArray1<i64>, Floats)>,
    mut out: (PyReadwriteArray1<f64>, PyReadwriteArray2<f64>),
    threads: usize,
) -> PyResult<f64> {
    let ties = match &davidson {
        Some((sizes, logs)) => Ties::Davidson { sizes: read(sizes)?, log_weights: read(logs)? },
        None => Ties::AnyOrder,
    };
    let likelihood = Likelihood { lists: lists.lists()?, weights: read(&weights)?, ties };
    let out =
        Output { rows: write(&mut out.0)?, derivatives: write(&mut out.1)?.as_chunks_mut().0 };
    let py = scores.py();
    let scores = read(&scores)?;
    run(py, threads, |runner| match by_entry {
        true => likelihood.of_entries(scores, out, runner),
        false => likelihood.of_items(scores, out, runner),
    })
}
