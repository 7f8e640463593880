//! What users have stored: runs are keyed on the ids and values of streams, which must never change.

use std::ops::Range;

use mfmc::Distribution::{self, *};
use mfmc::{Covariance, Goal, Inputs, Planner, Statistic, Stream, Study, Surrogate};

const UNIT: Distribution = Uniform { lower: 0.0, upper: 1.0 };

/// Every kind of distribution, on each branch of its sampler and of its inverse CDF.
const DISTRIBUTIONS: [Distribution; 20] = [
    Uniform { lower: -1.0, upper: 3.0 },
    Normal { mean: 1.0, std_dev: 2.0 },
    TruncatedNormal { mean: 1.0, std_dev: 2.0, lower: 0.0, upper: 2.5 },
    TruncatedNormal { mean: 1.0, std_dev: 2.0, lower: 21.0, upper: f64::INFINITY },
    TruncatedNormal { mean: 0.0, std_dev: 1.0, lower: -31.0, upper: -30.0 },
    TruncatedNormal { mean: 1.0, std_dev: 1e6, lower: 0.25, upper: 2.0 },
    LogNormal { log_mean: 0.5, log_std_dev: 1.5 },
    LogUniform { lower: 0.01, upper: 100.0 },
    Triangular { lower: 0.0, mode: 1.0, upper: 4.0 },
    Beta { alpha: 2.0, beta: 5.0, lower: 1.0, upper: 3.0 },
    Beta { alpha: 0.1, beta: 0.4, lower: 0.0, upper: 1.0 },
    Beta { alpha: 3e3, beta: 1e4, lower: 0.0, upper: 1.0 },
    Beta { alpha: 2.0, beta: 1e6, lower: 0.0, upper: 1.0 },
    Gamma { shape: 0.01, scale: 2.0 },
    Gamma { shape: 0.5, scale: 2.0 },
    Gamma { shape: 1.0, scale: 2.0 },
    Gamma { shape: 300.0, scale: 0.5 },
    Gamma { shape: 1e6, scale: 0.5 },
    Weibull { shape: 1.5, scale: 2.0 },
    Gumbel { location: 1.0, scale: 2.0 },
];

/// The FNV-1a hash of the values' bits.
fn digest(values: &[f64]) -> u64 {
    let bytes = values.iter().flat_map(|value| value.to_le_bytes());
    bytes.fold(0xcbf2_9ce4_8422_2325, |sum, byte| {
        (sum ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
    })
}

/// The digest of samples at the start of a stream and far along it.
fn fingerprint(draw: impl Fn(Range<u64>) -> Vec<f64>) -> u64 {
    const FAR: u64 = 999_999_999_999_000;
    digest(&[draw(0..300), draw(FAR..FAR + 20)].concat())
}

fn of_stream(inputs: &Inputs, stream: Stream) -> u64 {
    fingerprint(|indices| inputs.draw(7, stream, indices))
}

#[track_caller]
fn assert_pinned(digests: &[u64], pinned: &str) {
    let digests: Vec<String> = digests.iter().map(|digest| format!("{digest:016x}")).collect();
    assert_eq!(digests.join(" "), pinned);
}

fn correlated(distributions: &[Distribution], pairs: &[(usize, usize, f64)]) -> Inputs {
    let order = distributions.len();
    let row = |i| (0..order).map(|j| f64::from(i == j)).collect();
    let mut matrix: Vec<Vec<f64>> = (0..order).map(row).collect();
    for &(i, j, value) in pairs {
        (matrix[i][j], matrix[j][i]) = (value, value);
    }
    Inputs::new(distributions).unwrap().correlated(&matrix).unwrap()
}

#[test]
fn streams_keep_their_ids() {
    assert_eq!(Stream::training(5).id(), 5);
    assert_eq!(Stream::PILOT.id(), 1 << 60);
    let covariance = Covariance::new(&[vec![1.0, 0.99], vec![0.99, 1.0]]).unwrap();
    let plan = Planner::default().plan(&covariance, &[1.0, 0.01], Goal::Budget(100.0)).unwrap();
    let mut ids: Vec<u64> = plan.groups.iter().map(|group| group.stream().id()).collect();
    ids.sort_unstable();
    assert_eq!(ids, [2 << 60 | 0b10, 2 << 60 | 0b11]);
}

#[test]
fn random_streams_keep_their_values() {
    let inputs = Inputs::new([UNIT; 3]).unwrap();
    let streams = [0, 5, 1 << 60, 2 << 60 | 0b1, 2 << 60 | 0b110].map(Stream::from_id);
    assert_pinned(
        &streams.map(|stream| of_stream(&inputs, stream)),
        "893a79eb1e8c6c5e ecdd8f7ec5e8dbd2 563a72f693f00e2c 616135cb78e364fb 95d97088432ab6f0",
    );
}

#[test]
fn each_distribution_keeps_its_random_values() {
    let alone = |distribution| of_stream(&Inputs::new([distribution]).unwrap(), Stream::PILOT);
    assert_pinned(
        &DISTRIBUTIONS.map(alone),
        "63a160495e0dc947 d7e35864c277ad60 d68bdb12311fe7c0 265c651f4d86149d ce59d8ef66d85f5c \
         2ad31fc34ed3a4ef 304103a96a94fa78 6180864f0ca696b7 fe33c18c58df5236 cc26b0f3552a9408 \
         93ec5f634b10d621 a7e198d8f0e49a36 964ef24ad319bd92 5d52ce6ca3001507 25af3fd0bee0a210 \
         b7128c1d27240e35 4855bec04df228c7 23e0d324bc81fbaa fd052d443f8e223e 8b7b2ae3014f622a",
    );
}

#[test]
fn correlated_inputs_keep_their_random_values() {
    let beside_a_pair =
        |distribution| of_stream(&correlated(&[distribution; 3], &[(0, 2, -0.6)]), Stream::PILOT);
    assert_pinned(
        &DISTRIBUTIONS.map(beside_a_pair),
        "f3ad25acd93878df 78663c8950fc3abe 64dd8480ed2e4b38 7451ae74f0348ce1 eaead8e7ab6487ea \
         f7c8e5bd488aaa1f f9cce91f9957f81a 115eb779a5f2f536 6d16675c0d6637cf cc089dca6907d1e6 \
         dc5d72dcec703358 ee02d5d7f6800f9a f50d1a131b0f4e33 d5fa083d48f36e0a a52a7dd69ed60fdf \
         17fd3e021089b498 9808b007c0db914d 8bb851f516f06f50 cb025bc62ee5c01f 25e44cc5574dd1a0",
    );

    // Blocks that interleave; a singular one; and one that rounding has made indefinite.
    let blocks: [&[_]; 3] = [
        &[(0, 7, 0.3), (7, 3, -0.5), (1, 19, 0.8), (9, 1, 0.1), (9, 19, 0.2), (12, 3, 0.4)],
        &[(1, 6, 1.0), (0, 2, 0.5)],
        &[(1, 6, 0.6), (1, 8, 0.800_000_001), (0, 2, 0.5)],
    ];
    assert_pinned(
        &blocks.map(|pairs| of_stream(&correlated(&DISTRIBUTIONS, pairs), Stream::PILOT)),
        "ffc28c45f194304d d6ca432d0a2f39e9 0f596d070b4763e6",
    );
}

#[test]
fn saltellis_points_keep_their_ids_and_random_values() {
    let inputs = Inputs::new([UNIT; 3]).unwrap();
    let statistics = vec![Statistic::SobolGroups(vec![vec![1], vec![0, 2]])];
    let study = Study { seed: 7, statistics, ..Study::new(&inputs) };
    let point = |tag: u64| Stream::from_id(2 << 60 | tag << 32 | 0b11);
    let [a, b, single, pair] =
        [0, 1, 3, 0xebe64b3].map(|tag| study.draw(point(tag), 0..1).unwrap());
    assert_eq!((single, pair), (vec![a[0], b[1], a[2]], vec![b[0], a[1], b[2]]));
    assert_pinned(
        &[0, 1].map(|tag| fingerprint(|indices| study.draw(point(tag), indices).unwrap())),
        "409f376c10520860 5332c02be93b0e41",
    );
}

#[test]
fn a_surrogate_of_version_1_predicts_as_it_did() {
    #[derive(serde::Deserialize)]
    struct Fixture {
        surrogate: Surrogate,
        samples: Vec<f64>,
        predictions: Vec<f64>,
        mean: Vec<f64>,
    }
    let fixture: Fixture = serde_json::from_str(include_str!("surrogate-v1.json")).unwrap();
    let predictions = fixture.surrogate.predict(&fixture.samples).unwrap();
    assert_eq!(predictions.len(), fixture.predictions.len());
    for (now, then) in predictions.iter().zip(&fixture.predictions) {
        assert!((now - then).abs() < 1e-13 * then.abs().max(1.0), "{now} was {then}");
    }
    assert_eq!(fixture.surrogate.mean(), Some(&fixture.mean[..]));
}

#[test]
fn scrambled_streams_keep_their_values_on_every_cpu() {
    let (independent, coupled) =
        (correlated(&DISTRIBUTIONS, &[]), correlated(&DISTRIBUTIONS, &[(0, 6, 0.5), (9, 6, 0.3)]));
    let streams = [3 << 60, 4 << 60 | 0b11, 4 << 60 | 1 << 32 | 0b11].map(Stream::from_id);
    let digests = streams.map(|stream| [&independent, &coupled].map(|it| of_stream(it, stream)));
    assert_pinned(
        digests.as_flattened(),
        "03c9975d9450205b 030884947ecb3a78 386951698a057999 e4a03a5a6508d521 a1fa9a1840bd4add \
         1f114d0b82de5962",
    );
}
