//! The inner loops of ridge and of the logistic models.

use numpy::{PyReadonlyArray1, PyReadonlyArray2, PyReadwriteArray2};
use permlearn::regress::{Decay, Logistic};
use permlearn::simd::Backend;
use pyo3::prelude::*;

use crate::call::{read, run, to_python, write};

#[pyfunction]
pub fn decay_with_distance(
    mut products: PyReadwriteArray2<f64>,
    left: PyReadonlyArray1<f64>,
    right: PyReadonlyArray1<f64>,
    gamma: f64,
    is_gaussian: bool,
) -> PyResult<()> {
    let decay = if is_gaussian { Decay::Gaussian } else { Decay::Exponential };
    let norms = (read(&left)?, read(&right)?);
    let products = write(&mut products)?;
    run(left.py(), 1, |runner| {
        permlearn::regress::decay_with_distance(products, norms, gamma, decay, runner)
    })
}

#[pyfunction]
pub fn minimize_logistic(
    design: PyReadonlyArray2<f32>,
    targets: PyReadonlyArray2<f32>,
    weights: PyReadonlyArray2<f32>,
    penalties: PyReadonlyArray1<f64>,
    mut coefficients: PyReadwriteArray2<f64>,
    threads: usize,
) -> PyResult<()> {
    let models = Logistic {
        design: read(&design)?,
        targets: read(&targets)?,
        weights: read(&weights)?,
        penalties: read(&penalties)?,
        backend: Backend::current().map_err(to_python)?,
    };
    let coefficients = write(&mut coefficients)?;
    run(design.py(), threads, |runner| models.minimize(coefficients, runner))
}
