//! The search against a sort of all the distances, and the kernel against the standard library.

use fastrand::Rng;
use permlearn::Runner;
use permlearn::neighbors::{Index, Method, Points};
use permlearn::regress::{Decay, decay_with_distance};
use permlearn::simd::Backend;
use proptest::prelude::*;

/// Plain, on a grid with many ties, far from zero, with outliers, in tight clusters, and tiny.
fn points(style: usize, n: usize, width: usize, rng: &mut Rng) -> Vec<f64> {
    let mut values = Vec::new();
    for _ in 0..n {
        let is_rare = rng.usize(..30) == 0;
        let cluster = f64::from(rng.u8(..3));
        values.extend((0..width).map(|_| match style {
            0 => rng.f64(),
            1 => f64::from(rng.u8(..3)),
            2 => 1.7e9 + rng.f64(),
            3 if is_rare => 10f64.powi(rng.i32(3..100)) * (rng.f64() - 0.5),
            4 => 1e7 * cluster + 1e-3 * rng.f64(),
            5 => 1e-100 * rng.f64(),
            _ => rng.f64(),
        }));
    }
    values
}

proptest! {
    #![proptest_config(crate::seeded(150))]

    #[test]
    fn the_search_equals_brute_force(
        seed: u64,
        style in 0..6usize,
        n in 1..1500usize,
        width in prop_oneof![9 => 1..40usize, 1 => 40..400usize],
        count in prop_oneof![1..20usize, 20..200usize],
    ) {
        let mut rng = Rng::with_seed(seed);
        let rows = points(style, n, width, &mut rng);
        let queries = points(style, 70, width, &mut rng);
        let count = count.min(n);
        let mut results = Vec::new();
        for (threads, backend) in (1..).zip(Backend::available()) {
            for method in [Method::Tree, Method::Tiles] {
                let runner = Runner::new(threads);
                let [rows, queries] = [&rows, &queries].map(|all| Points::new(all, width).unwrap());
                let mut found = (vec![0.0; 70 * count], vec![0; 70 * count]);
                let index = Index::new(rows, method, backend, &runner).unwrap();
                index.search(rows, queries, (&mut found.0, &mut found.1), &runner).unwrap();
                results.push(found);
            }
        }
        prop_assert!(results.iter().all(|found| *found == results[0]));
        let (distances, nearest) = &results[0];
        for (at, query) in queries.chunks(width).enumerate() {
            let distance = |row: &[f64]| {
                row.iter().zip(query).map(|(x, y)| (x - y).powi(2)).sum::<f64>().sqrt()
            };
            let every: Vec<f64> = rows.chunks(width).map(distance).collect();
            let mut sorted = every.clone();
            sorted.sort_by(f64::total_cmp);
            for (cell, expected) in (at * count..).zip(&sorted[..count]) {
                prop_assert!((distances[cell] - expected).abs() <= 1e-14 * expected);
                prop_assert!((every[nearest[cell] as usize] - expected).abs() <= 1e-14 * expected);
            }
            let mut own = nearest[at * count..][..count].to_vec();
            own.sort();
            own.dedup();
            prop_assert_eq!(own.len(), count);
        }
    }
}

#[test]
fn an_index_refuses_values_that_are_not_finite() {
    for bad in [f64::NAN, f64::INFINITY, f64::NEG_INFINITY] {
        for n_bad in [1, 200] {
            let mut rows: Vec<f64> = (0..300).map(f64::from).collect();
            rows[300 - n_bad..].fill(bad);
            let rows = Points::new(&rows, 3).unwrap();
            for backend in Backend::available() {
                for method in [Method::Tree, Method::Tiles] {
                    assert!(Index::new(rows, method, backend, &Runner::new(1)).is_err());
                }
            }
        }
    }
}

#[test]
fn the_kernels_equal_their_formulas() {
    let squares: Vec<f64> = (0..5000).map(|step| f64::from(step).powi(2) / 3e5).collect();
    for (decay, power) in [(Decay::Gaussian, 1.0), (Decay::Exponential, 0.5)] {
        let mut values = vec![0.0; squares.len()];
        decay_with_distance(&mut values, (&[0.0], &squares), 0.7, decay, &Runner::new(1)).unwrap();
        for (value, square) in values.iter().zip(&squares) {
            let expected = (-0.7 * square.powf(power)).exp();
            assert!((value - expected).abs() <= 2e-15 * expected + 1e-17, "{value} {expected}");
        }
    }
}
