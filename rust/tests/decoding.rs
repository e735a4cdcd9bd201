use fastrand::Rng;
use permlearn::Runner;
use permlearn::decode::{Engine, Layout, Settings, Solution, solve_assignments, solve_orderings};
use permlearn::simd::Backend;
use proptest::prelude::*;

const KINDS: u8 = 8;

fn matrix(seed: u64, k: usize, kind: u8) -> Vec<f64> {
    let mut rng = Rng::with_seed(seed);
    let entry = |at: usize| {
        let gaussian = (0..12).map(|_| rng.f64()).sum::<f64>() - 6.0;
        let upper = f64::from(at / k < at % k);
        match kind {
            0 => gaussian,
            1 => upper * f64::from(rng.i8(-1..=1)),
            2 => upper * gaussian.signum(),
            3 => f64::from(rng.u8(0..8)) / 7.0,
            4 => upper * (gaussian.signum() + 1e-8 * rng.f64()),
            5 => (4.0 * gaussian).exp(),
            6 => f64::from(rng.u8(0..4) == 0) * gaussian,
            _ => 0.0,
        }
    };
    (0..k * k).map(entry).collect()
}

/// The least `cost` over all lists of `k` values below `k`, distinct unless `repeats`.
fn least(k: usize, repeats: bool, list: &mut Vec<i64>, cost: &dyn Fn(&[i64]) -> f64) -> f64 {
    if list.len() == k {
        return cost(list);
    }
    let mut best = f64::INFINITY;
    for value in 0..k as i64 {
        if repeats || !list.contains(&value) {
            list.push(value);
            best = best.min(least(k, repeats, list, cost));
            list.pop();
        }
    }
    best
}

fn ordering_cost(preferences: &[f64], ranks: &[i64]) -> f64 {
    let k = ranks.len();
    (0..k * k).filter(|at| ranks[at % k] < ranks[at / k]).map(|at| preferences[at]).sum()
}

fn solve(values: &[f64], engine: Engine, work: u64, backend: Backend) -> (Vec<i64>, Solution) {
    let k = values.len().isqrt();
    let settings = Settings { layout: Layout::Matrix, engine, work, time_limit: None, backend };
    let mut ranks = vec![0; k];
    let solutions = solve_orderings(values, k, settings, &mut ranks, &Runner::new(1)).unwrap();
    (ranks, solutions[0])
}

fn tolerance(values: &[f64]) -> f64 {
    2e-12 * values.iter().map(|value| value.abs()).sum::<f64>()
}

fn assert_finds(values: &[f64], engine: Engine, optimum: f64) {
    for backend in Backend::available() {
        let (ranks, solution) = solve(values, engine, u64::MAX, backend);
        assert!(solution.optimal);
        for cost in [ordering_cost(values, &ranks), solution.cost, solution.lower_bound] {
            assert!((cost - optimum).abs() <= tolerance(values), "{engine:?}: {cost}, {optimum}");
        }
    }
}

proptest! {
    #![proptest_config(crate::seeded(300))]

    #[test]
    fn each_kemeny_engine_equals_brute_force(seed: u64, k in 2usize..9, kind in 0..KINDS) {
        let values = matrix(seed, k, kind);
        let optimum = least(k, false, &mut vec![], &|ranks| ordering_cost(&values, ranks));
        for engine in [Engine::Kemeny, Engine::SubsetProgram, Engine::BranchAndBound] {
            assert_finds(&values, engine, optimum);
        }
    }

    #[test]
    fn branching_equals_the_subset_program(seed: u64, k in 9usize..18, kind in 0..KINDS) {
        let values = matrix(seed, k, kind);
        let (_, exact) = solve(&values, Engine::SubsetProgram, u64::MAX, Backend::available()[0]);
        assert_finds(&values, Engine::BranchAndBound, exact.cost);
    }

    #[test]
    fn the_weak_order_decoder_equals_brute_force(seed: u64, k in 2usize..7, kind in 0..KINDS) {
        let mut values = matrix(seed, k, kind);
        values.iter_mut().for_each(|value| *value -= 0.25 * (seed % 3) as f64);
        let optimum = least(k, true, &mut vec![], &|ranks| ordering_cost(&values, ranks));
        assert_finds(&values, Engine::WeakOrder, optimum);
    }

    #[test]
    fn any_budget_brackets_the_optimum(seed: u64, kind in 0..KINDS, log_work in 0u32..22) {
        let backend = Backend::current().unwrap();
        for (engine, k) in [(Engine::Kemeny, 20), (Engine::WeakOrder, 12)] {
            let values = matrix(seed, k, kind);
            let optimum = solve(&values, engine, u64::MAX, backend).1.cost;
            let (ranks, found) = solve(&values, engine, (1 << log_work) - 1, backend);
            let slack = tolerance(&values);
            prop_assert!((ordering_cost(&values, &ranks) - found.cost).abs() <= slack);
            prop_assert!(found.lower_bound <= optimum + slack && optimum <= found.cost + slack);
            prop_assert!(!found.optimal || found.cost <= optimum + slack);
        }
    }

    #[test]
    fn the_hungarian_solver_equals_brute_force(seed: u64, k in 1usize..9, kind in 0..KINDS) {
        let costs = matrix(seed, k, kind);
        let total = |columns: &[i64]| (0..k).map(|i| costs[i * k + columns[i] as usize]).sum::<f64>();
        let mut columns = vec![0; k];
        solve_assignments(&costs, k, false, &mut columns, &Runner::new(1)).unwrap();
        prop_assert!((0..k as i64).all(|column| columns.contains(&column)));
        prop_assert!(total(&columns) <= least(k, false, &mut vec![], &total) + tolerance(&costs));
    }
}
