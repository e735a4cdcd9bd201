//! Counting, kernels, embeddings, regressors and exact decoders for rankings.
//!
//! Entry points take a whole batch, write into a slice that the caller owns, and run on a
//! [`Runner`]. Their results never depend on its number of threads.

#![deny(unsafe_code)]

mod checks;
pub mod decode;
pub mod embed;
mod error;
pub mod forest;
pub mod inversions;
pub mod kernel;
pub mod likelihood;
mod lists;
mod memory;
pub mod neighbors;
mod parallel;
mod ranking;
pub mod regress;
#[allow(unsafe_code)]
pub mod simd;
mod sort;
pub mod tables;

pub use checks::any_reaches;
pub use error::{Error, Result};
pub use lists::{Lists, list_rows};
pub use parallel::Runner;
pub use ranking::{Batch, MAX_ITEMS, Ranking, Values};
