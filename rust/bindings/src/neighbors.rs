//! Nearest neighbours, and their votes.

use numpy::{PyReadonlyArray1, PyReadonlyArray2, PyReadwriteArray2, PyUntypedArrayMethods};
use permlearn::neighbors::{Index, LeftOut, Method, Points, Votes};
use permlearn::simd::Backend;
use pyo3::prelude::*;

use crate::call::{read, run, to_python, write};

type Table<'py> = PyReadonlyArray2<'py, f64>;
type Column<'py> = PyReadonlyArray1<'py, f64>;

fn as_points<'a>(table: &'a Table) -> PyResult<Points<'a>> {
    Points::new(read(table)?, table.shape()[1]).map_err(to_python)
}

#[pyclass(frozen, module = "permlearn._native")]
pub struct NeighborIndex(Index);

#[pymethods]
impl NeighborIndex {
    #[new]
    fn new(points: Table, threads: usize) -> PyResult<Self> {
        let rows = as_points(&points)?;
        run(points.py(), threads, |runner| {
            Index::new(rows, Method::Auto, Backend::current()?, runner).map(Self)
        })
    }

    fn search(
        &self,
        points: Table,
        queries: Table,
        mut distances: PyReadwriteArray2<f64>,
        mut rows: PyReadwriteArray2<i64>,
        threads: usize,
    ) -> PyResult<()> {
        let py = points.py();
        let points = as_points(&points)?;
        let queries = as_points(&queries)?;
        let out = (write(&mut distances)?, write(&mut rows)?);
        run(py, threads, |runner| self.0.search(points, queries, out, runner))
    }
}

/// Python's named tuple with the fields of [`Votes`].
#[derive(FromPyObject)]
pub struct VoteArrays<'py> {
    nearest: PyReadonlyArray2<'py, i64>,
    factors: Option<Table<'py>>,
    sizes: Column<'py>,
    sums: Table<'py>,
    totals: Table<'py>,
}

impl VoteArrays<'_> {
    fn votes(&self) -> PyResult<Votes<'_>> {
        Ok(Votes {
            nearest: read(&self.nearest)?,
            factors: self.factors.as_ref().map(read).transpose()?,
            n_nearest: self.nearest.shape()[1],
            sizes: read(&self.sizes)?,
            sums: read(&self.sums)?,
            totals: read(&self.totals)?,
            width: self.sums.shape()[1],
        })
    }
}

/// Python's named tuple with the fields of [`LeftOut`].
#[derive(FromPyObject)]
pub struct LeftOutArrays<'py> {
    points: PyReadonlyArray1<'py, i64>,
    targets: Table<'py>,
    weights: Table<'py>,
    importances: Column<'py>,
    fallbacks: Option<Table<'py>>,
}

#[pyfunction]
pub fn neighbor_means(
    votes: VoteArrays,
    count: f64,
    fallback: Column,
    mut out: PyReadwriteArray2<f64>,
    threads: usize,
) -> PyResult<()> {
    let py = out.py();
    let votes = votes.votes()?;
    let fallback = read(&fallback)?;
    let out = write(&mut out)?;
    run(py, threads, |runner| votes.means(count, fallback, out, runner))
}

#[pyfunction]
pub fn left_out_moments(
    votes: VoteArrays,
    counts: Vec<f64>,
    own: LeftOutArrays,
    threads: usize,
) -> PyResult<Vec<[f64; 2]>> {
    let votes = votes.votes()?;
    let left_out = LeftOut {
        points: read(&own.points)?,
        targets: read(&own.targets)?,
        weights: read(&own.weights)?,
        importances: read(&own.importances)?,
        fallbacks: own.fallbacks.as_ref().map(read).transpose()?,
    };
    run(own.points.py(), threads, |runner| votes.left_out_moments(&counts, &left_out, runner))
}
