//! The forest, which Python keeps as an object with the fields of [`Arrays`].

use numpy::{PyArray1, PyReadonlyArray1, PyReadonlyArray2, PyUntypedArrayMethods};
use permlearn::forest::{Forest, Grown, OutOfBag, Sampling, Training, fill_lanes, grow};
use permlearn::simd::Backend;
use pyo3::prelude::*;

use crate::call::{read, run};

type Column<'py, T> = Bound<'py, PyArray1<T>>;
type Kinds<'py> = PyReadonlyArray1<'py, u32>;
type Trees<'py> =
    (Column<'py, u32>, Column<'py, u32>, Column<'py, u64>, Column<'py, u32>, Column<'py, f64>);
type Drawn = (u64, f64, f64);

#[derive(FromPyObject)]
pub struct Arrays<'py> {
    nodes: PyReadonlyArray1<'py, u32>,
    spans: PyReadonlyArray1<'py, u32>,
    starts: PyReadonlyArray1<'py, u64>,
    kinds: Kinds<'py>,
    weights: PyReadonlyArray1<'py, f64>,
    n_features: usize,
    n_kinds: usize,
}

impl Arrays<'_> {
    fn forest(&self) -> PyResult<Forest<'_>> {
        Ok(Forest {
            nodes: read(&self.nodes)?.as_chunks().0,
            spans: read(&self.spans)?.as_chunks().0,
            starts: read(&self.starts)?.as_chunks().0,
            kinds: read(&self.kinds)?,
            weights: read(&self.weights)?,
            n_features: self.n_features,
            n_kinds: self.n_kinds,
        })
    }
}

fn sampling((seed, in_bag, kept): Drawn) -> Sampling {
    Sampling { seed, in_bag, kept }
}

fn to_arrays(py: Python<'_>, grown: Grown) -> Trees<'_> {
    (
        PyArray1::from_vec(py, grown.nodes.into_flattened()),
        PyArray1::from_vec(py, grown.spans.into_flattened()),
        PyArray1::from_vec(py, grown.starts.into_flattened()),
        PyArray1::from_vec(py, grown.kinds),
        PyArray1::from_vec(py, grown.weights),
    )
}

/// `rows` has the features, the targets and the kinds. Returns the forest's arrays, and each
/// feature's gain.
#[pyfunction]
pub fn grow_forest<'py>(
    rows: (PyReadonlyArray2<'py, f32>, PyReadonlyArray2<f32>, Kinds),
    drawn: Drawn,
    n_trees: usize,
    leaf: usize,
    threads: usize,
) -> PyResult<(Trees<'py>, Column<'py, f64>)> {
    let py = rows.0.py();
    let n_features = rows.0.shape()[1];
    let features = read(&rows.0)?;
    let targets = read(&rows.1)?;
    let kinds = read(&rows.2)?;
    let (grown, gains) = run(py, threads, |runner| {
        let (features, lanes) = &fill_lanes(features, n_features, runner)?;
        let sampling = sampling(drawn);
        let backend = Backend::current()?;
        let training = Training { features, lanes, targets, kinds, sampling, leaf, backend };
        let grown = grow(&training, n_trees, runner)?;
        let mut gains = vec![0.0; n_features];
        lanes.iter().zip(&grown.gains).for_each(|(&lane, gain)| gains[lane as usize] += gain);
        Ok((grown, gains))
    })?;
    Ok((to_arrays(py, grown), PyArray1::from_vec(py, gains)))
}

#[pyfunction]
pub fn prune_forest<'py>(py: Python<'py>, arrays: Arrays, leaf: u32) -> PyResult<Trees<'py>> {
    let forest = arrays.forest()?;
    Ok(to_arrays(py, run(py, 1, |runner| forest.pruned(leaf, runner))?))
}

#[pyfunction]
pub fn check_forest(py: Python, arrays: Arrays) -> PyResult<()> {
    let forest = arrays.forest()?;
    run(py, 1, |runner| forest.check(runner))
}

/// Returns each row's number of entries, and the entries' kinds and shares.
#[pyfunction]
pub fn mix_forest<'py>(
    arrays: Arrays<'py>,
    features: PyReadonlyArray2<f32>,
    leaf: u32,
    own: Option<(Drawn, Kinds, PyReadonlyArray1<f64>)>,
    threads: usize,
) -> PyResult<(Column<'py, u32>, Column<'py, u32>, Column<'py, f64>)> {
    let py = arrays.nodes.py();
    let forest = arrays.forest()?;
    let features = read(&features)?;
    let own = match &own {
        Some((drawn, kinds, weights)) => Some(OutOfBag {
            sampling: sampling(*drawn),
            kinds: read(kinds)?,
            weights: read(weights)?,
        }),
        None => None,
    };
    let found = run(py, threads, |runner| forest.mix(features, leaf, own, runner))?;
    let lengths = PyArray1::from_vec(py, found.lengths);
    Ok((lengths, PyArray1::from_vec(py, found.kinds), PyArray1::from_vec(py, found.shares)))
}
