//! A kernel with its parameters, made for one call and never stored.

use numpy::{PyReadonlyArrayDyn, PyReadwriteArrayDyn, PyUntypedArrayMethods};
use permlearn::kernel::{Kernel as Core, Options, Pairs, Statistic, WeightedTau};
use pyo3::exceptions::PyMemoryError;
use pyo3::prelude::*;

use crate::call::{Rankings, read, run, write};

type Weights<'py> = PyReadonlyArrayDyn<'py, f64>;
type Out<'py> = PyReadwriteArrayDyn<'py, f64>;

#[pyclass(frozen, module = "permlearn._native")]
pub struct Kernel(Core);

fn copied(weights: &Weights) -> PyResult<Vec<f64>> {
    let mut copy = Vec::new();
    let reserved = copy.try_reserve(weights.len());
    reserved.map_err(|_| PyMemoryError::new_err("no memory for a copy of the weights"))?;
    copy.extend(read(weights)?);
    Ok(copy)
}

impl Kernel {
    fn evaluate(&self, pairs: Pairs, divisor: f64, mut out: Out, threads: usize) -> PyResult<()> {
        let py = out.py();
        let out = write(&mut out)?;
        run(py, threads, |runner| self.0.evaluate(pairs, Options::new(divisor)?, out, runner))
    }
}

#[pymethods]
impl Kernel {
    #[staticmethod]
    fn kendall(normalize: bool, interleave: bool) -> Self {
        Self(Core::Kendall(Statistic::Kernel { normalize, interleave }))
    }

    #[staticmethod]
    fn mallows(gamma: f64) -> Self {
        Self(Core::Kendall(Statistic::Mallows { gamma }))
    }

    #[staticmethod]
    fn distance(normalize: bool) -> Self {
        Self(Core::Kendall(Statistic::Distance { normalize }))
    }

    #[staticmethod]
    fn tau_b() -> Self {
        Self(Core::Kendall(Statistic::TauB))
    }

    #[staticmethod]
    fn average() -> Self {
        Self(Core::Average)
    }

    #[staticmethod]
    fn additive(discount: Weights) -> PyResult<Self> {
        Ok(Self(Core::Additive(copied(&discount)?)))
    }

    #[staticmethod]
    fn multiplicative(discount: Weights) -> PyResult<Self> {
        Ok(Self(Core::Multiplicative(copied(&discount)?)))
    }

    #[staticmethod]
    fn matrix(weights: Weights) -> PyResult<Self> {
        Ok(Self(Core::Matrix(copied(&weights)?)))
    }

    #[staticmethod]
    fn tensor(weights: Weights) -> PyResult<Self> {
        Ok(Self(Core::Tensor { order: weights.ndim() as u32, weights: copied(&weights)? }))
    }

    #[staticmethod]
    fn subsets(order: u32) -> Self {
        Self(Core::Subsets(order))
    }

    #[staticmethod]
    fn weighted_tau(discount: Weights, additive: bool) -> PyResult<Self> {
        Ok(Self(Core::WeightedTau(WeightedTau { discount: copied(&discount)?, additive })))
    }

    fn gram(
        &self,
        x: Rankings,
        y: Option<Rankings>,
        divisor: f64,
        out: Out,
        threads: usize,
    ) -> PyResult<()> {
        let pairs = match &y {
            Some(y) => Pairs::Between(x.batch()?, y.batch()?),
            None => Pairs::Within(x.batch()?),
        };
        self.evaluate(pairs, divisor, out, threads)
    }

    fn diagonal(&self, x: Rankings, divisor: f64, out: Out, threads: usize) -> PyResult<()> {
        self.evaluate(Pairs::Diagonal(x.batch()?), divisor, out, threads)
    }
}

#[pyfunction]
pub fn weighted_tau_by_row(
    x: Rankings,
    y: Rankings,
    discount: Weights,
    additive: bool,
    symmetric: bool,
    mut out: Out,
) -> PyResult<()> {
    let tau = WeightedTau { discount: copied(&discount)?, additive };
    let sides = [x.batch()?, y.batch()?];
    let py = out.py();
    let out = write(&mut out)?;
    run(py, 1, |runner| tau.by_row(sides, symmetric, out, runner))
}
