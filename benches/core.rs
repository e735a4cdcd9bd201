//! `cargo bench`: the counting methods, the Gram driver and the decoders. Each benchmark checks
//! its answer first. The crossover constants in `rust/src` come from the `gram` groups.

use std::time::Duration;

use criterion::{BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};
use fastrand::Rng;
use permlearn::decode::{Engine, Layout, Settings, solve_assignments, solve_orderings};
use permlearn::embed::{Embedding, decode_lehmer};
use permlearn::forest::{Forest, Grown, Sampling, Training, grow};
use permlearn::inversions::{Counter, Method};
use permlearn::kernel::Strategy::{Auto, Merge, Planes, Sweep, Table};
use permlearn::kernel::{Kernel, Options, Pairs, Statistic, Strategy};
use permlearn::likelihood::{Likelihood, Output, Ties};
use permlearn::neighbors::{Index, Method as Search, Points};
use permlearn::simd::Backend;
use permlearn::{Batch, Lists, Runner, Values};

/// `n` random rankings of `k` items, as positions from 1.
fn permutations(n: usize, k: usize) -> Vec<i64> {
    let mut rng = Rng::with_seed(0);
    let mut values: Vec<i64> = (0..n).flat_map(|_| 1..=k as i64).collect();
    values.chunks_mut(k).for_each(|row| rng.shuffle(row));
    values
}

fn uniform(len: usize) -> Vec<f64> {
    let mut rng = Rng::with_seed(0);
    (0..len).map(|_| rng.f64()).collect()
}

fn inversions(c: &mut Criterion) {
    let mut group = c.benchmark_group("inversions");
    let backend = Backend::current().unwrap();
    let runner = Runner::new(1);
    for k in [10, 100, 1000, 10_000, 1_000_000] {
        // Many sequences, so that the branch predictor cannot learn one.
        let values: Vec<u32> =
            permutations(1_000_000 / k, k).iter().map(|&v| v as u32 - 1).collect();
        let mut counter = Counter::default();
        let mut count = |method| -> u64 {
            let one = |row: &mut [u32]| counter.count(row, k, method, backend, &runner).unwrap();
            values.clone().chunks_mut(k).map(one).sum()
        };
        let expected = count(Method::MergeSort);
        group.throughput(Throughput::Elements(1_000_000));
        for method in [Method::Fenwick, Method::WideFenwick, Method::MergeSort] {
            assert_eq!(count(method), expected);
            let id = BenchmarkId::new(format!("{method:?}"), k);
            group.bench_function(id, |b| b.iter(|| count(method)));
        }
    }
}

/// Times each strategy, and the one that is chosen, on `values` as rankings of `k` items.
fn compare_strategies(
    c: &mut Criterion,
    name: &str,
    kernel: &Kernel,
    (values, k): (&[f64], usize),
    strategies: &[Strategy],
) {
    let n = values.len() / k;
    let runner = Runner::new(1);
    let pairs = Pairs::Within(Batch::new(Values::Real(values), k).unwrap());
    let with = |strategy| Options { strategy, ..Options::new(1.0).unwrap() };
    let mut expected = Vec::new();
    let mut out = vec![0.0; n * n];
    let mut group = c.benchmark_group(name);
    group.throughput(Throughput::Elements((n * (n + 1) / 2) as u64));
    for &strategy in [Sweep, Auto].iter().chain(strategies) {
        group.bench_function(BenchmarkId::new(format!("{strategy:?}"), format!("{n}x{k}")), |b| {
            if expected.is_empty() {
                expected = vec![0.0; n * n];
                kernel.evaluate(pairs, with(Sweep), &mut expected, &runner).unwrap();
            }
            b.iter(|| kernel.evaluate(pairs, with(strategy), &mut out, &runner));
            assert!(out.iter().zip(&expected).all(|(a, b)| (a - b).abs() < 1e-9 * (1.0 + b.abs())));
        });
    }
}

/// Sizes on both sides of each crossover. `PERMLEARN_SIMD` chooses the backend.
fn gram_kendall(c: &mut Criterion) {
    let tau_b = Kernel::Kendall(Statistic::TauB);
    let sizes =
        [(256, 30), (256, 300), (128, 700), (128, 1500), (4, 1500), (64, 10_000), (16, 150_000)];
    for (n, k) in sizes {
        let full = uniform(n * k);
        let tied: Vec<f64> = full.iter().map(|value| (100.0 * value).floor()).collect();
        let gaps: Vec<f64> = full.iter().map(|&v| if v < 0.1 { f64::NAN } else { v }).collect();
        for (kind, values) in [("full", full), ("tied", tied), ("gaps", gaps)] {
            let mut strategies = vec![Merge];
            strategies.extend((k < 10_000).then_some(Strategy::Embedding));
            strategies.extend((kind == "tied").then_some(Table));
            compare_strategies(
                c,
                &format!("gram_kendall/{kind}"),
                &tau_b,
                (&values, k),
                &strategies,
            );
        }
    }
}

fn gram_levels(c: &mut Criterion) {
    let tau_b = Kernel::Kendall(Statistic::TauB);
    for (n, k) in [(256, 100), (128, 400), (64, 5000)] {
        for levels in [2, 5, 10, 16] {
            let values: Vec<f64> =
                uniform(n * k).iter().map(|v| (v * f64::from(levels)).floor()).collect();
            let name = format!("gram_levels/{levels}");
            compare_strategies(c, &name, &tau_b, (&values, k), &[Planes, Table]);
        }
    }
}

fn gram_weighted(c: &mut Criterion) {
    for k in [10, 50, 100, 200] {
        let values = uniform(256 * k);
        let explicit = [Strategy::Embedding];
        let additive = Kernel::Additive(uniform(k));
        compare_strategies(c, "gram_additive", &additive, (&values, k), &explicit);
        compare_strategies(c, "gram_average", &Kernel::Average, (&values, k), &explicit);
    }
}

fn lehmer(c: &mut Criterion) {
    let mut group = c.benchmark_group("lehmer");
    let runner = Runner::new(1);
    group.throughput(Throughput::Elements(100_000));
    for k in [10, 50, 1000, 100_000] {
        let values = permutations(100_000 / k, k);
        let batch = Batch::new(Values::Whole(&values), k).unwrap();
        let (mut codes, mut ranks) = (vec![0.0; values.len()], vec![0; values.len()]);
        let embed =
            |codes: &mut [f64]| Embedding::Lehmer { tie_weight: 0.5 }.embed(&batch, codes, &runner);
        embed(&mut codes).unwrap();
        decode_lehmer(&codes, k, &mut ranks, &runner).unwrap();
        assert_eq!(ranks, values);
        group.bench_function(BenchmarkId::new("encode", k), |b| b.iter(|| embed(&mut codes)));
        let decode = |ranks: &mut [i64]| decode_lehmer(&codes, k, ranks, &runner);
        group.bench_function(BenchmarkId::new("decode", k), |b| b.iter(|| decode(&mut ranks)));
    }
}

fn hungarian(c: &mut Criterion) {
    let mut group = c.benchmark_group("hungarian");
    for k in [10, 50, 500] {
        let n = 250_000 / (k * k);
        // The products i·j force long augmenting paths.
        let products: Vec<f64> = (0..n * k * k).map(|at| (at / k % k * (at % k)) as f64).collect();
        group.throughput(Throughput::Elements(n as u64));
        for (name, costs) in [("uniform", uniform(n * k * k)), ("products", products)] {
            let mut columns = vec![0; n * k];
            let solve = |out: &mut [i64]| solve_assignments(&costs, k, false, out, &Runner::new(1));
            solve(&mut columns).unwrap();
            let cost = |row: usize, holder: usize| costs[row * k + columns[holder] as usize];
            let no_swap_gains = |i, j| cost(i, i) + cost(j, j) <= cost(i, j) + cost(j, i) + 1e-9;
            assert!((0..k * k).all(|at| no_swap_gains(at / k, at % k)));
            group.bench_function(BenchmarkId::new(name, k), |b| b.iter(|| solve(&mut columns)));
        }
    }
}

fn kemeny(c: &mut Criterion) {
    let mut group = c.benchmark_group("kemeny");
    let mut cases = vec![("easy", Engine::Kemeny, 16, 1000), ("easy", Engine::Kemeny, 100, 10)];
    for k in [8, 10, 12, 16] {
        cases.extend([Engine::SubsetProgram, Engine::BranchAndBound].map(|e| ("hard", e, k, 50)));
    }
    cases.extend([("hard", Engine::Kemeny, 30, 10), ("hard", Engine::WeakOrder, 15, 10)]);
    for (name, engine, k, n) in cases {
        // Hard margins are pure noise; easy ones add a trend along the identity.
        let trend = if name == "easy" { 3.0 / k as f64 } else { 0.0 };
        let pairs = (0..n * k * k).map(|at| (at % k) as f64 - (at / k % k) as f64);
        let entry = |(noise, gap): (f64, f64)| noise - 0.5 + trend * gap;
        let problems: Vec<f64> = uniform(n * k * k).into_iter().zip(pairs).map(entry).collect();
        let backend = Backend::current().unwrap();
        let settings =
            Settings { layout: Layout::Matrix, engine, work: u64::MAX, time_limit: None, backend };
        let mut ranks = vec![0; n * k];
        let mut solve = || solve_orderings(&problems, k, settings, &mut ranks, &Runner::new(1));
        assert!(solve().unwrap().iter().all(|solution| solution.optimal));
        group.throughput(Throughput::Elements(n as u64));
        group.bench_function(BenchmarkId::new(format!("{name}/{engine:?}"), k), |b| {
            b.iter(&mut solve)
        });
    }
}

fn likelihood(c: &mut Criterion) {
    let mut group = c.benchmark_group("likelihood");
    let davidson = Ties::Davidson { sizes: &[2], log_weights: &[0.0] };
    // At equal scores, each case has a known number of equally likely outcomes.
    let cases: [(&str, &[u32], bool, Ties, f64); 5] = [
        ("matches", &[1, 2], false, Ties::AnyOrder, 2.0),
        ("strict", &[1, 2, 3, 4, 5], false, Ties::AnyOrder, 120.0),
        ("tied", &[1, 1, 1, 2, 3], false, Ties::AnyOrder, 20.0),
        ("top_2", &[1, 2], true, Ties::AnyOrder, 1000.0 * 999.0),
        ("draws", &[1, 1], false, davidson, 3.0),
    ];
    for (name, row, rest_last, ties, n_outcomes) in cases {
        let n = 20_000;
        let k = 1000;
        let starts: Vec<i64> = (0..=n).map(|at| (at * row.len()) as i64).collect();
        let items: Vec<u32> =
            permutations(n * row.len() / k, k).iter().map(|&v| v as u32 - 1).collect();
        let places = row.repeat(n);
        let weights = vec![1.0; n];
        let lists = Lists::new(&starts, &items, &places, k, rest_last).unwrap();
        let mut derivatives = vec![[0.0; 2]; k + usize::from(name == "draws")];
        let mut evaluate = |scores: &[f64]| {
            let out = Output { rows: &mut [], derivatives: &mut derivatives };
            Likelihood { lists, weights: &weights, ties }.of_items(scores, out, &Runner::new(1))
        };
        assert!((evaluate(&vec![0.0; k]).unwrap() / n as f64 + n_outcomes.ln()).abs() < 1e-9);
        let scores = uniform(k);
        group.throughput(Throughput::Elements(n as u64));
        group.bench_function(name, |b| b.iter(|| evaluate(&scores)));
    }
}

fn forest(c: &mut Criterion) {
    let mut group = c.benchmark_group("forest");
    let (runner, lanes): (_, Vec<u32>) = (Runner::new(1), (0..16).collect());
    for n in [500, 20_000] {
        let features: Vec<f32> = uniform(n * 16).iter().map(|&value| value as f32).collect();
        let kinds: Vec<u32> = features.chunks(16).map(|x| (3.5 * (x[0] + x[1])) as u32).collect();
        let target = |&kind: &u32| (0..8).map(move |g| f32::from(g <= kind));
        let targets: Vec<f32> = kinds.iter().flat_map(target).collect();
        let training = Training {
            features: &features,
            lanes: &lanes,
            targets: &targets,
            kinds: &kinds,
            sampling: Sampling { seed: 0, in_bag: 0.5, kept: 1.0 },
            leaf: 1,
            backend: Backend::current().unwrap(),
        };
        let Grown { nodes, spans, starts, kinds, weights, gains } =
            &grow(&training, 20, &runner).unwrap();
        assert!(gains[0] + gains[1] > 0.8 * gains.iter().sum::<f64>());
        let forest = Forest { nodes, spans, starts, kinds, weights, n_features: 16, n_kinds: 8 };
        let mix = || forest.mix(&features, 1, None, &runner).unwrap();
        assert!((mix().shares.iter().sum::<f64>() / n as f64 - 20.0).abs() < 1e-6);
        group.throughput(Throughput::Elements(20 * n as u64));
        group.bench_function(BenchmarkId::new("grow", n), |b| {
            b.iter(|| grow(&training, 20, &runner))
        });
        group.bench_function(BenchmarkId::new("mix", n), |b| b.iter(mix));
    }
}

fn neighbors(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("neighbors");
    let runner = Runner::new(1);
    let backend = Backend::current().unwrap();
    let n_rows = 20_000;
    let n_queries = 1000;
    let count = 5;
    for width in [3, 10, 24, 128] {
        let values = uniform((n_rows + n_queries) * width);
        let (rows, queries) = values.split_at(n_rows * width);
        let square = |row: &[f64]| row.iter().zip(queries).map(|(x, y)| (x - y).powi(2)).sum();
        let least = rows.chunks(width).map(square).fold(f64::INFINITY, f64::min).sqrt();
        let [rows, queries] = [rows, queries].map(|all| Points::new(all, width).unwrap());
        for (name, method) in [("tree", Search::Tree), ("tiles", Search::Tiles)] {
            let build = || Index::new(rows, method, backend, &runner).unwrap();
            let index = build();
            let mut distances = vec![0.0; n_queries * count];
            let mut nearest = vec![0; n_queries * count];
            let mut search = || {
                let out = (&mut distances[..], &mut nearest[..]);
                index.search(rows, queries, out, &runner).unwrap();
                distances[0]
            };
            assert!((search() - least).abs() < 1e-12);
            group.bench_function(BenchmarkId::new(format!("build_{name}"), width), |b| {
                b.iter(build)
            });
            group.bench_function(BenchmarkId::new(name, width), |b| b.iter(&mut search));
        }
    }
}

fn brief() -> Criterion {
    let criterion = Criterion::default().sample_size(10).warm_up_time(Duration::from_millis(100));
    criterion.measurement_time(Duration::from_millis(400)).nresamples(2000)
}

criterion_group! {
    name = benches;
    config = brief();
    targets = inversions, gram_kendall, gram_levels, gram_weighted, lehmer, hungarian, kemeny, likelihood, forest, neighbors
}
criterion_main!(benches);
