use permlearn::decode::{Engine, Layout, Settings, solve_assignments, solve_orderings};
use permlearn::kernel::{Kernel, Options, Pairs};
use permlearn::simd::Backend;
use permlearn::{Batch, Error, Runner, Values};

#[test]
fn an_interruption_ends_an_unlimited_search() {
    let mut rng = fastrand::Rng::with_seed(0);
    let problems: Vec<f64> = (0..2 * 200 * 200).map(|_| rng.f64()).collect();
    let settings = Settings {
        layout: Layout::Matrix,
        engine: Engine::Kemeny,
        work: u64::MAX,
        time_limit: None,
        backend: Backend::current().unwrap(),
    };
    for threads in [1, 2] {
        let runner = Runner::interruptible(threads, &|| true);
        let result = solve_orderings(&problems, 200, settings, &mut [0; 400], &runner);
        assert_eq!(result.unwrap_err(), Error::Interrupted);
    }
}

#[test]
fn bad_input_is_an_error_and_not_a_panic() {
    let runner = Runner::new(1);
    let is_invalid = |result| matches!(result, Err(Error::Invalid(_)));
    assert!(is_invalid(Batch::new(Values::Real(&[1.0; 5]), 2).map(drop)));
    assert!(is_invalid(solve_assignments(
        &[0.0, f64::NAN, 0.0, 0.0],
        2,
        false,
        &mut [0; 2],
        &runner
    )));
    assert!(is_invalid(solve_assignments(&[0.0; 4], 2, false, &mut [0; 3], &runner)));
    let tied = Pairs::Within(Batch::new(Values::Real(&[1.0, 1.0, 2.0]), 3).unwrap());
    for kernel in [Kernel::Subsets(3), Kernel::Subsets(4), Kernel::Additive(vec![1.0])] {
        assert!(is_invalid(kernel.evaluate(tied, Options::new(1.0).unwrap(), &mut [0.0], &runner)));
    }
}
