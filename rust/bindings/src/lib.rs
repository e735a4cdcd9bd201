//! `permlearn._native`: converts arguments and calls the core crate. It holds no algorithms.
//!
//! Python allocates each large output, and passes it in as `out`.

#![forbid(unsafe_code)]

mod call;
mod decode;
mod embed;
mod forest;
mod kernel;
mod lists;
mod neighbors;
mod regress;
mod tables;

#[pyo3::pymodule]
mod _native {
    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::decode::{decode_lehmer, solve_assignments, solve_orderings};
    #[pymodule_export]
    use crate::embed::{
        any_reaches, count_pairs, embed_hamming, embed_kemeny, embed_lehmer, embed_weak_order,
        pairwise_preferences, positions,
    };
    #[pymodule_export]
    use crate::forest::{check_forest, grow_forest, mix_forest, prune_forest};
    #[pymodule_export]
    use crate::kernel::{Kernel, weighted_tau_by_row};
    #[pymodule_export]
    use crate::lists::{list_distinct, list_groups, list_preferences, list_rows, plackett_luce};
    #[pymodule_export]
    use crate::neighbors::{NeighborIndex, left_out_moments, neighbor_means};
    #[pymodule_export]
    use crate::regress::{decay_with_distance, minimize_logistic};
    #[pymodule_export]
    use crate::tables::{hash_rows, interpolate_columns, number_hashes, summarize_columns};

    #[pymodule_export]
    const MAX_ITEMS: usize = permlearn::MAX_ITEMS;
    #[pymodule_export]
    const MAX_ORDERING_ITEMS: usize = permlearn::decode::MAX_ORDERING_ITEMS;

    #[pyfunction]
    fn simd_backend(py: Python<'_>) -> PyResult<&'static str> {
        crate::call::run(py, 1, |_| Ok(permlearn::simd::Backend::current()?.name()))
    }
}
