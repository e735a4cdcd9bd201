use fastrand::Rng;
use permlearn::inversions::{Counter, Method};
use permlearn::kernel::{Kernel, Options, Pairs, Statistic, Strategy};
use permlearn::simd::Backend;
use permlearn::{Batch, Runner, Values};
use proptest::prelude::*;

/// `kind` 0 gives full rankings, 1 adds ties, 2 adds unranked items too, 3 has only those, 4 has
/// them with huge ties, and 5 with three levels.
fn rankings(rng: &mut Rng, n: usize, k: usize, kind: u8) -> Vec<f64> {
    let value = |_| match kind {
        2.. if rng.u8(0..4) == 0 => f64::NAN,
        0 | 3 => rng.f64(),
        5 => rng.usize(0..3) as f64 / 3.0,
        4 => (1.0 / rng.f64()).floor(),
        _ => rng.usize(0..1 + k / 2) as f64,
    };
    (0..n * k).map(value).collect()
}

fn sign(a: f64, b: f64) -> f64 {
    f64::from(a < b) - f64::from(a > b)
}

fn literal(statistic: Statistic, x: &[f64], y: &[f64]) -> f64 {
    let pairs = || (0..x.len()).flat_map(|j| (0..j).map(move |i| (i, j)));
    let signs = |(i, j): (usize, usize)| (sign(x[i], x[j]), sign(y[i], y[j]));
    let common = || pairs().filter(|&(i, j)| !(x[i] + x[j] + y[i] + y[j]).is_nan()).map(signs);
    let product: f64 = common().map(|(a, b)| a * b).sum();
    let half_distance = |(a, b): (f64, f64)| (a - b).abs() / 2.0;
    match statistic {
        Statistic::Kernel { .. } => product / pairs().count() as f64,
        Statistic::Mallows { gamma } => {
            (-gamma * pairs().map(signs).map(half_distance).sum::<f64>()).exp()
        }
        Statistic::Distance { .. } => common().map(half_distance).sum(),
        Statistic::TauB => {
            let norms = common().fold((0.0, 0.0), |(p, q), (a, b)| (p + a * a, q + b * b));
            product / (norms.0 * norms.1).sqrt()
        }
    }
}

fn evaluate(
    kernel: &Kernel,
    pairs: Pairs,
    len: usize,
    options: Options,
    threads: usize,
) -> Vec<f64> {
    let mut out = vec![-7.0; len];
    kernel.evaluate(pairs, options, &mut out, &Runner::new(threads)).unwrap();
    out
}

fn every_path() -> Vec<Options> {
    let with = |backend| {
        [Strategy::Sweep, Strategy::Embedding, Strategy::Merge, Strategy::Table, Strategy::Planes]
            .map(|strategy| Options { divisor: 1.0, strategy, backend })
    };
    Backend::available().into_iter().flat_map(with).collect()
}

fn assert_close(found: &[f64], expected: &[f64]) {
    assert_eq!(found.len(), expected.len());
    for (a, b) in found.iter().zip(expected) {
        let close = (a - b).abs() <= 1e-10 * (1.0 + b.abs()) || a.is_nan() && b.is_nan();
        assert!(close, "{a} is not {b}");
    }
}

fn assert_paths_agree(seed: u64, k: usize, kinds: [u8; 2], paths: Vec<Options>) {
    let mut rng = Rng::with_seed(seed);
    let mut values = kinds.map(|kind| rankings(&mut rng, 2, k, kind)).concat();
    // The extremes of each count: in order, reversed, all tied, and nothing ranked.
    for value in [|i| i, |i: f64| -i, |_| 0.0, |_| f64::NAN] {
        values.extend((0..k).map(|item| value(item as f64)));
    }
    let batch = |rows: std::ops::Range<usize>| {
        Batch::new(Values::Real(&values[rows.start * k..rows.end * k]), k).unwrap()
    };
    for (pairs, len) in
        [(Pairs::Within(batch(0..8)), 64), (Pairs::Between(batch(0..2), batch(2..6)), 8)]
    {
        for statistic in [Statistic::TauB, Statistic::Distance { normalize: true }] {
            let bits = |options| {
                let found = evaluate(&Kernel::Kendall(statistic), pairs, len, options, 1);
                found.iter().map(|v| (!v.is_nan()).then(|| v.to_bits())).collect::<Vec<_>>()
            };
            let expected = bits(every_path()[0]);
            paths.iter().for_each(|&options| assert_eq!(bits(options), expected));
        }
    }
}

#[test]
fn tau_is_the_rounded_quotient_on_wide_tiles_and_any_threads() {
    for (k, kind) in [(2, 0), (10, 0), (10, 1), (42, 0), (43, 0), (200, 0)] {
        let n = if k < 50 { 601 } else { 90 };
        let kernel = Kernel::Kendall(Statistic::TauB);
        let values = rankings(&mut Rng::with_seed(0), n, k, kind);
        let pairs = Pairs::Within(Batch::new(Values::Real(&values), k).unwrap());
        let bits = |options, threads| {
            let found = evaluate(&kernel, pairs, n * n, options, threads);
            found.iter().map(|v| (!v.is_nan()).then(|| v.to_bits())).collect::<Vec<_>>()
        };
        let expected = bits(every_path()[0], 1);
        for (backend, threads) in Backend::available().into_iter().zip([3, 1, 2]) {
            let options = Options { divisor: 1.0, strategy: Strategy::Auto, backend };
            assert!(bits(options, threads) == expected);
        }
    }
}

#[test]
fn lanes_do_not_overflow_at_the_ends_of_their_range() {
    let mut merges = every_path();
    merges.retain(|options| options.strategy == Strategy::Merge);
    for k in [32_767, 32_768, 100_003] {
        assert_paths_agree(0, k, [2, 4], merges.clone());
    }
}

proptest! {
    #![proptest_config(crate::seeded(60))]

    #[test]
    fn every_method_counts_inversions(seed: u64, len in 0usize..2500, spare in 1usize..20_000) {
        let mut values: Vec<u32> = (0..(len + spare) as u32).collect();
        Rng::with_seed(seed).shuffle(&mut values);
        values.truncate(len);
        let above = |j: usize| values[..j].iter().filter(|&&v| v > values[j]).count() as u64;
        let expected: u64 = (0..len).map(above).sum();
        for backend in Backend::available() {
            for method in [Method::Fenwick, Method::WideFenwick, Method::MergeSort] {
                let found = Counter::default().count(&mut values.clone(), len + spare, method, backend, &Runner::new(1));
                prop_assert_eq!(found, Ok(expected));
            }
        }
    }

    #[test]
    fn every_backend_gives_the_kendall_statistics(
        seed: u64, k in 2usize..100, n_x in 1usize..40, n_y in 1usize..75, kind in 0u8..6,
    ) {
        let mut rng = Rng::with_seed(seed);
        let xs = rankings(&mut rng, n_x, k, kind);
let ys = rankings(&mut rng, n_y, k, kind);
        let [x, y] = [&xs, &ys].map(|values| Batch::new(Values::Real(values), k).unwrap());
        for statistic in [
            Statistic::Kernel { normalize: true, interleave: false },
            Statistic::Mallows { gamma: 0.001 },
            Statistic::Distance { normalize: false },
            Statistic::TauB,
        ] {
            for (pairs, others) in [(Pairs::Between(x, y), &ys), (Pairs::Within(x), &xs)] {
                let row = |a| others.chunks(k).map(move |b| literal(statistic, a, b));
                let expected: Vec<f64> = xs.chunks(k).flat_map(row).collect();
                for options in every_path() {
                    let found = evaluate(&Kernel::Kendall(statistic), pairs, expected.len(), options, 1);
                    assert_close(&found, &expected);
                }
            }
        }
    }

    /// The sweep is held against the literal sums above.
    #[test]
    fn long_rankings_agree_with_the_sweep(seed: u64, k in 100usize..600, kinds in [0u8..6, 0u8..6]) {
        assert_paths_agree(seed, k, kinds, every_path());
    }

    /// The Python tests hold these kernels against the paper's sums.
    #[test]
    fn sweeps_and_embeddings_agree(seed: u64, k in 3usize..30, n in 1usize..70, kind in 0u8..2) {
        let mut rng = Rng::with_seed(seed);
        let values = rankings(&mut rng, n, k, kind);
        let pairs = Pairs::Within(Batch::new(Values::Real(&values), k).unwrap());
        let u: Vec<f64> = (0..k).map(|_| rng.f64() - 0.3).collect();
        let mut kernels = vec![Kernel::Average, Kernel::Additive(u.clone()), Kernel::Multiplicative(u)];
        kernels.extend((kind == 0).then_some(Kernel::Subsets(3)));
        for kernel in kernels {
            let expected = evaluate(&kernel, pairs, n * n, every_path()[0], 1);
            for options in every_path() {
                assert_close(&evaluate(&kernel, pairs, n * n, options, 3), &expected);
            }
        }
    }
}

#[test]
fn packed_counters_do_not_overflow_on_opposite_rankings() {
    let k = 700;
    let values: Vec<i64> = (0..k).chain((0..k).rev()).collect();
    let pairs = Pairs::Within(Batch::new(Values::Whole(&values), k as usize).unwrap());
    let kernel = Kernel::Kendall(Statistic::Distance { normalize: false });
    for options in every_path() {
        assert_eq!(evaluate(&kernel, pairs, 4, options, 1), [0.0, 244_650.0, 244_650.0, 0.0]);
    }
}
