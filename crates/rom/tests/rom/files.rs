//! Saved models and `.npy` files: exact round trips, and damage.

use std::fmt::Debug;

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use rom::faer::{Mat, mat};
use rom::pde_solvers::{Control, DormandPrince};
use rom::{
    Complex64, Deim, Error, Focusing, ParameterDeim, Pod, PodOptions, Rank, Save, Scalar,
    Selection, read_npy, write_npy,
};
use serde_json::Value;

use crate::common::{random, real_and_complex};
use crate::projection::{nls_models, reaction_model};

real_and_complex!(bases_survive_saving, npy_files_round_trip_and_survive_damage);

/// Calls `check` on copies of `bytes` with a few bytes overwritten, half of them also cut short.
fn damage(bytes: &[u8], check: impl Fn(&[u8])) {
    let rng_seed = RngSeed::Fixed(0);
    let config = Config { cases: 200, rng_seed, failure_persistence: None, ..Config::default() };
    let byte = prop_oneof![any::<u8>(), b'0'..=b'9'];
    let edits = prop::collection::vec((any::<Index>(), byte), 1..4);
    let outcome = TestRunner::new(config).run(&(edits, any::<Option<Index>>()), |(edits, cut)| {
        let mut damaged = bytes.to_vec();
        edits.iter().for_each(|(place, byte)| *place.get_mut(&mut damaged) = *byte);
        damaged.truncate(cut.map_or(bytes.len(), |cut| cut.index(bytes.len())));
        check(&damaged);
        Ok(())
    });
    outcome.unwrap();
}

/// Copies of `value` that each have one size, index or length changed.
fn inconsistent(value: &Value) -> Vec<Value> {
    let with = |key: &dyn Fn(&mut Value) -> &mut Value, inner: Value| {
        let mut copy = value.clone();
        *key(&mut copy) = inner;
        copy
    };
    match value {
        Value::Number(number) if number.is_u64() => {
            [0, 1, 1 << 40, u64::MAX].map(Value::from).into()
        }
        Value::Array(items) if !items.is_empty() => {
            let first = inconsistent(&items[0]).into_iter().map(|item| with(&|v| &mut v[0], item));
            first.chain([items[1..].into(), items[..0].into()]).collect()
        }
        Value::Object(fields) => fields
            .iter()
            .flat_map(|(key, field)| inconsistent(field).into_iter().map(move |new| (key, new)))
            .map(|(key, new)| with(&|v| &mut v[key], new))
            .collect(),
        _ => Vec::new(),
    }
}

/// Checks the round trip, that damage is noticed, and that whatever loads can be `used`.
pub(crate) fn check_saving<M: Save + PartialEq + Debug>(model: &M, used: impl Fn(M)) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model.rom");
    model.save(&path).unwrap();
    assert_eq!(&M::load(&path).unwrap(), model);

    let bytes = std::fs::read(path).unwrap();
    damage(&bytes, |bytes| assert!(M::from_bytes(bytes).ok().is_none_or(|read| read == *model)));

    // A file that was edited on purpose has a checksum to match.
    for body in inconsistent(&serde_json::to_value(model).unwrap()).iter().map(Value::to_string) {
        let (kind, crc32) = (M::KIND, crc32fast::hash(body.as_bytes()));
        let header =
            format!(r#"{{"format":"mfmc-rom","version":1,"kind":"{kind}","crc32":{crc32}}}"#);
        match M::from_bytes(format!("{header}\n{body}").as_bytes()) {
            Ok(model) => used(model),
            Err(error) => assert!(!error.to_string().contains("header"), "{error}"),
        }
    }
}

fn bases_survive_saving<T: Scalar>() {
    let options = PodOptions { weights: Some(vec![0.3; 6]), centre: true, ..PodOptions::default() };
    for options in [PodOptions::default(), options] {
        let pod = Pod::fit_with(random::<T>(6, 5, 0).as_ref(), Rank::AtMost(3), &options).unwrap();
        check_saving(&pod, |pod| {
            let coordinates = pod.compress(pod.basis()).unwrap();
            pod.reconstruct(coordinates.as_ref()).unwrap();
        });
        check_saving(&Deim::fit(pod.basis(), Selection::Greedy).unwrap(), |deim| {
            deim.interpolate(random(deim.points().len(), 1, 0).as_ref()).unwrap();
        });
    }
}

#[test]
fn models_survive_saving() {
    let integrator = || DormandPrince::<f64>::new(Control::tolerance(1e-3));
    let (pod_deim, conserving) = nls_models(2);
    check_saving(&pod_deim, |model| {
        let _ = model.solver(Focusing, integrator()).solve(&mut [0.1; 256], &[0.0, 0.1]).unwrap();
    });
    check_saving(&conserving, |model| {
        let _ = model.solver(0.1).unwrap().solve(&mut [0.1; 256], &[0.0, 0.1]).unwrap();
    });
    let centred = PodOptions { centre: true, ..PodOptions::default() };
    check_saving(&reaction_model(2, &centred), |model| drop(model.solver(Focusing, integrator())));
    for grid in [&[0.5][..], &[0.0, 0.5, 0.7, 1.0, 2.0]] {
        let states = random::<f64>(4, grid.len(), 0);
        let model = ParameterDeim::fit(grid, states.as_ref(), Rank::AtMost(2), |i| grid[i]);
        check_saving(&model.unwrap(), |model| drop(model.predict(0.5)));
    }
}

#[test]
fn a_wrong_kind_version_or_path_is_named() {
    let pod = Pod::fit(random::<f64>(3, 2, 0).as_ref(), Rank::AtMost(1)).unwrap();
    let text = String::from_utf8(pod.to_bytes().unwrap()).unwrap();
    let error = Pod::<Complex64>::from_bytes(text.as_bytes()).unwrap_err();
    assert!(error.to_string().contains(r#"holds a "pod" model"#));
    let error = Pod::<f64>::from_bytes(text.replace(r#"n":2"#, r#"n":7"#).as_bytes()).unwrap_err();
    assert!(error.to_string().contains("version 7"));

    let folder = tempfile::tempdir().unwrap();
    let taken = folder.path().join("taken");
    std::fs::create_dir(&taken).unwrap();
    assert!(pod.save(&taken).unwrap_err().to_string().contains("taken"));
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);
}

fn read<T: Scalar>(bytes: &[u8]) -> rom::Result<Mat<T>> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    read_npy(&file)
}

fn npy_files_round_trip_and_survive_damage<T: Scalar>() {
    let folder = tempfile::tempdir().unwrap();
    let (path, matrix) = (folder.path().join("matrix.npy"), random::<T>(2, 3, 0));
    write_npy(&path, matrix.transpose()).unwrap();
    assert_eq!(read_npy::<T>(&path).unwrap(), matrix.transpose());
    damage(&std::fs::read(path).unwrap(), |bytes| {
        assert!(read::<T>(bytes).ok().is_none_or(|matrix| matrix.nrows() * matrix.ncols() <= 12));
    });
}

/// A file laid out as NumPy's description of the format says.
fn npy(descriptor: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let header = format!("{{'descr': {descriptor}, 'fortran_order': False, 'shape': {shape}, }}\n");
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), data]
        .concat()
}

#[test]
fn npy_files_of_other_layouts_are_read_or_refused() {
    let big_endian = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0].map(f32::to_be_bytes).concat();
    let matrix = read::<f64>(&npy("'>f4'", "(2, 3)", &big_endian)).unwrap();
    assert_eq!(matrix, mat![[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]);
    let vector = read::<Complex64>(&npy("'<i8'", "(1,)", &7_i64.to_le_bytes())).unwrap();
    assert_eq!(vector, mat![[Complex64::from(7.0)]]);

    let nested = "(".repeat(60) + &")".repeat(60);
    let refused = [
        (npy("'>c8'", "(3,)", &big_endian), "complex"),
        (npy("'>f4'", "(1, 2, 3)", &big_endian), "reshape"),
        (npy("'>f4'", "(7,)", &big_endian), "cut short"),
        (npy("'|O'", "(1,)", &big_endian), "float64"),
        (npy("'>f4'", "(99999999999, 99999999999)", &big_endian), "shape"),
        (npy("'>f4'", "(0, 99999999999)", &[]), "shape"),
        (npy("'>f4'", &nested, &[]), "records"),
        (b"\x93NUMPY\x02\x00\xff\xff\xff\xff{".to_vec(), "header"),
        (b"PK\x03\x04".to_vec(), ".npz"),
    ];
    for (bytes, cause) in refused {
        let error = read::<f64>(&bytes).unwrap_err();
        assert!(
            matches!(&error, Error::Unreadable { reason, .. } if reason.contains(cause)),
            "{error}"
        );
    }
}
