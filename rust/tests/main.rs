//! Seeded property tests. Every oracle is a literal formula or brute force.

mod counting;
mod decoding;
mod forest;
mod neighbors;
mod running;

use proptest::test_runner::{Config, RngSeed};

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..Config::default() }
}
