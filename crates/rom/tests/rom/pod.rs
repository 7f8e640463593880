//! POD against matrices whose decomposition is known.

use rom::faer::{Mat, Scale};
use rom::{Error, Pod, PodMethod, PodOptions, Rank, Scalar, StreamingPod};

use crate::common::{assert_close, outside, random, real_and_complex, scalar, with_spectrum};

real_and_complex!(
    every_shape_and_spectrum_reaches_the_tolerance,
    modes_on_single_rows_are_found,
    a_moving_front_reaches_the_tolerance,
    rank_by_energy_counts_the_modes_left_out,
    a_rank_above_the_datas_is_capped_or_refused,
    the_size_of_the_data_changes_nothing,
    bad_input_is_refused,
    weights_and_centring_give_the_best_approximation,
    scaling_removes_a_variables_units,
    a_slow_spectrum_with_repeated_values_keeps_them_all,
    a_variable_that_hardly_varies_hides_no_mode,
    streaming_agrees_with_all_at_once,
    streaming_refuses_more_than_it_kept,
    threads_change_no_bit,
);

fn geometric(ratio: f64, count: i32) -> Vec<f64> {
    (0..count).map(|j| ratio.powi(j)).collect()
}

fn every_shape_and_spectrum_reaches_the_tolerance<T: Scalar>() {
    // Between them these take each route: a guess, sweeps, the Gram matrix and the SVD.
    let spectra: [fn(i32) -> f64; 6] = [
        |j| 0.2_f64.powi(j),
        |j| 0.7_f64.powi(j),
        |j| f64::from(j + 1).powi(-3),
        |j| 1.0 - f64::from(j) / 250.0,
        |j| 0.5_f64.powi(j).max(1e-5),
        |j| if j == 0 { 1.0 } else { 1e-7 / f64::from(j) },
    ];
    for shape in [(400, 200), (130, 500), (4500, 40)] {
        for (index, spectrum) in spectra.iter().enumerate() {
            let values: Vec<f64> = (0..shape.0.min(shape.1) as i32).map(spectrum).collect();
            let (data, exact) = with_spectrum::<T>(shape, &values);
            let pod = Pod::fit(data.as_ref(), Rank::Exactly(10)).unwrap();
            assert_close(pod.singular_values(), &values[..10], 1e-11);
            let error = outside(exact.subcols(0, 10), pod.basis());
            assert!(error < 1e-6, "{shape:?}, spectrum {index}: {error}");
            let overlaps = pod.basis().adjoint() * pod.basis();
            assert!((overlaps - Mat::<T>::identity(10, 10)).norm_max() < 1e-12);
        }
    }
}

/// Its singular values fall slowly, and its many equal entries all round the same way.
fn a_moving_front_reaches_the_tolerance<T: Scalar>() {
    let tall = Mat::from_fn(1500, 220, |i, j| scalar::<T>(if 7 * j < i { 0.1 } else { 0.7 }, 0.3));
    let options = PodOptions { method: PodMethod::Svd, ..PodOptions::default() };
    for data in [tall.as_ref(), tall.transpose(), tall.transpose().to_owned().as_ref()] {
        let exact = Pod::fit_with(data, Rank::Exactly(10), &options).unwrap();
        let pod = Pod::fit(data, Rank::Exactly(10)).unwrap();
        assert!(outside(exact.basis(), pod.basis()) < 1e-6);
        assert_close(
            pod.singular_values(),
            exact.singular_values(),
            1e-11 * exact.singular_values()[0],
        );
    }
}

/// A sketch adds some of these modes together, which must only mislead the choice of method.
fn modes_on_single_rows_are_found<T: Scalar>() {
    let (mut data, _) = with_spectrum::<T>((2000, 150), &geometric(0.3, 20));
    for spike in 0..40 {
        data[(48 * spike + 3, 3 * spike)] += T::from(2.0 + spike as f64 / 10.0);
    }
    let options = PodOptions { method: PodMethod::Svd, ..PodOptions::default() };
    let exact = Pod::fit_with(data.as_ref(), Rank::Exactly(5), &options).unwrap();
    let pod = Pod::fit(data.as_ref(), Rank::Exactly(5)).unwrap();
    assert!(outside(exact.basis(), pod.basis()) < 1e-6);
}

fn rank_by_energy_counts_the_modes_left_out<T: Scalar>() {
    for ratio in [0.5_f64, 0.9] {
        let (data, _) = with_spectrum::<T>((400, 300), &geometric(ratio, 250));
        for lost in [0.2_f64, 1e-3, 1e-11] {
            let pod = Pod::fit(data.as_ref(), Rank::Energy(1.0 - lost)).unwrap();
            assert_eq!(pod.rank(), (lost.ln() / (2.0 * ratio.ln())).ceil() as usize);
        }
    }
}

fn a_rank_above_the_datas_is_capped_or_refused<T: Scalar>() {
    let values = [1.0, 0.1, 1e-10];
    for shape in [(3, 3), (30, 8), (5, 20_000), (20_000, 5), (300, 200), (100, 5000)] {
        let (data, _) = with_spectrum::<T>(shape, &values);
        for rank in [Rank::AtMost(10), Rank::AtMost(usize::MAX), Rank::Energy(1.0)] {
            let pod = Pod::fit(data.as_ref(), rank).unwrap();
            assert_close(pod.singular_values(), &values, 1e-13);
            assert_eq!(pod.is_capped(), rank != Rank::Energy(1.0));
        }
        let refused = Pod::fit(data.as_ref(), Rank::Exactly(4));
        assert!(matches!(refused, Err(Error::RankTooHigh { requested: 4, available: 3 })));
    }
}

fn the_size_of_the_data_changes_nothing<T: Scalar>() {
    let values = geometric(0.5, 30);
    let (data, exact) = with_spectrum::<T>((200, 100), &values);
    for size in [1e-250, 1e-155, 1e-80, 1e-9, 1e12, 1e155, 1e250] {
        let pod = Pod::fit((&data * Scale(T::from(size))).as_ref(), Rank::Exactly(8)).unwrap();
        let found: Vec<f64> = pod.singular_values().iter().map(|value| value / size).collect();
        assert_close(&found, &values[..8], 1e-11);
        assert!(outside(exact.subcols(0, 8), pod.basis()) < 1e-6);
    }
}

fn bad_input_is_refused<T: Scalar>() {
    let fit = |data: &Mat<T>, rank, options| Pod::fit_with(data.as_ref(), rank, options);
    let (plain, one) = (&PodOptions::default(), Rank::AtMost(1));
    for (rows, columns) in [(0, 0), (4, 0), (0, 4), (5, 3), (400, 200)] {
        assert!(matches!(fit(&Mat::zeros(rows, columns), one, plain), Err(Error::NoData)));
    }
    let centred = &PodOptions { centre: true, ..PodOptions::default() };
    let constant = Mat::from_fn(7, 1000, |row, _| T::from(0.1 * row as f64));
    assert!(matches!(fit(&constant, one, centred), Err(Error::NoData)));

    for (shape, bad) in [((9, 5), f64::NAN), ((400, 200), f64::NAN), ((200, 400), f64::INFINITY)] {
        let (mut data, _) = with_spectrum::<T>(shape, &[1.0, 0.5]);
        data[(7, 2)] = T::from(bad);
        let refused = fit(&data, one, plain);
        assert!(matches!(refused, Err(Error::NotFinite { row: 7, column: 2, .. })), "{shape:?}");
    }

    let data = random::<T>(3, 4, 0);
    for rank in [Rank::Exactly(0), Rank::Energy(0.0), Rank::Energy(1.5), Rank::Energy(f64::NAN)] {
        assert!(matches!(fit(&data, rank, plain), Err(Error::Invalid { .. })));
    }
    let bad_options = [
        PodOptions { weights: Some(vec![1.0; 2]), ..PodOptions::default() },
        PodOptions { weights: Some(vec![1.0, 0.0, 1.0]), ..PodOptions::default() },
        PodOptions { scaled_variables: Some(2), ..PodOptions::default() },
        PodOptions { method: PodMethod::Automatic { tolerance: 0.0 }, ..PodOptions::default() },
    ];
    assert!(bad_options.iter().all(|options| fit(&data, one, options).is_err()));
}

fn weighted_and_centred(rows: usize) -> PodOptions {
    let weights = Some((1..=rows).map(|row| row as f64).collect());
    PodOptions { weights, centre: true, ..PodOptions::default() }
}

fn weights_and_centring_give_the_best_approximation<T: Scalar>() {
    let data = random::<T>(20, 9, 0);
    let all = Pod::fit_with(data.as_ref(), Rank::AtMost(9), &weighted_and_centred(20)).unwrap();
    assert_eq!(all.rank(), 8);
    let pod = all.truncated(5).unwrap();
    let error = pod.reconstruct(pod.compress(data.as_ref()).unwrap().as_ref()).unwrap() - &data;
    let weighted: f64 = (0..20).map(|i| (i + 1) as f64 * error.row(i).squared_norm_l2()).sum();
    let left_out: f64 = all.singular_values()[5..].iter().map(|value| value * value).sum();
    assert_close(&[weighted], &[left_out], 1e-10);
}

fn scaling_removes_a_variables_units<T: Scalar>() {
    let options = PodOptions { scaled_variables: Some(2), centre: true, ..PodOptions::default() };
    let fit = |data: &Mat<T>| Pod::fit_with(data.as_ref(), Rank::Exactly(4), &options).unwrap();
    let data = random::<T>(20, 9, 0);
    let other_units = Mat::from_fn(20, 9, |i, j| data[(i, j)] * if i < 10 { 1e9 } else { 1e-9 });
    assert_close(fit(&other_units).singular_values(), fit(&data).singular_values(), 1e-12);
}

fn a_variable_that_hardly_varies_hides_no_mode<T: Scalar>() {
    let options = PodOptions { scaled_variables: Some(2), centre: true, ..PodOptions::default() };
    let values = |level: f64, ripple: f64| {
        let entry =
            |i, j: usize| if i == 0 { j as f64 } else { level * (1.0 + ripple * (j % 2) as f64) };
        let data = Mat::from_fn(2, 4, |i, j| T::from(entry(i, j)));
        Pod::fit_with(data.as_ref(), Rank::AtMost(2), &options).unwrap().singular_values().to_vec()
    };
    for (level, ripple) in [(1.0, 1e-15), (1e20, 1e-15), (1e-20, 1e-15), (1.0, 0.0)] {
        assert_close(&values(level, ripple), &[1.4907], 1e-4);
    }
    // A ripple clear of round-off is a variable like any other.
    assert_close(&values(1.0, 2_f64.powi(-43)), &values(1.0, 1.0), 1e-9);
}

fn a_slow_spectrum_with_repeated_values_keeps_them_all<T: Scalar>() {
    for (repeats, power) in [(1, 1.0), (3, 1.0), (6, 0.5), (1, 0.02)] {
        let value = |j: usize| ((1 + j / repeats) as f64).powf(-power);
        let values: Vec<f64> = (0..240).map(value).collect();
        let (data, exact) = with_spectrum::<T>((2400, 240), &values);
        let pod = Pod::fit(data.as_ref(), Rank::Exactly(6)).unwrap();
        assert_close(pod.singular_values(), &values[..6], 1e-11);
        assert!(outside(exact.subcols(0, 6), pod.basis()) < 1e-6);
    }
}

fn streaming_agrees_with_all_at_once<T: Scalar>() {
    let (data, _) = with_spectrum::<T>((60, 301), &geometric(0.5, 60));
    for options in [PodOptions::default(), weighted_and_centred(60)] {
        let mut stream = StreamingPod::new(60, 24, &options).unwrap();
        for (first, count) in [(0, 1), (1, 200), (201, 0), (201, 100)] {
            stream.push(data.subcols(first, count)).unwrap();
            assert!(stream.push(Mat::full(60, 2, T::from(f64::NAN)).as_ref()).is_err());
        }
        let streamed = stream.finish(Rank::Energy(0.99999)).unwrap();
        let whole = Pod::fit_with(data.as_ref(), Rank::Energy(0.99999), &options).unwrap();
        assert_close(streamed.singular_values(), whole.singular_values(), 1e-9);
        let approximate =
            |pod: &Pod<T>| pod.reconstruct(pod.compress(data.as_ref()).unwrap().as_ref()).unwrap();
        assert!((approximate(&streamed) - approximate(&whole)).norm_max() < 1e-9);
    }
}

fn streaming_refuses_more_than_it_kept<T: Scalar>() {
    let mut stream = StreamingPod::new(30, 4, &PodOptions::default()).unwrap();
    assert!(matches!(stream.clone().finish(Rank::AtMost(2)), Err(Error::NoData)));
    stream.push(Mat::<T>::zeros(30, 40).as_ref()).unwrap();
    stream.push(random::<T>(30, 100, 0).as_ref()).unwrap();
    for rank in [Rank::AtMost(5), Rank::Energy(0.9)] {
        assert!(stream.clone().finish(rank).unwrap_err().to_string().contains("capacity"));
    }
    assert_eq!(stream.finish(Rank::Exactly(4)).unwrap().rank(), 4);
}

fn threads_change_no_bit<T: Scalar>() {
    let (data, _) = with_spectrum::<T>((9000, 100), &geometric(0.3, 30));
    let fit = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| Pod::fit(data.as_ref(), Rank::Exactly(12)).unwrap())
    };
    assert!(fit(1) == fit(3));
}
