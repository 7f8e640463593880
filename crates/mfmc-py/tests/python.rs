//! Runs the Python tests on the library that cargo has just built, in an environment of their own.
//!
//! `PYTEST_ADDOPTS` passes options on, such as `-k ctrl_c`.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::fs;
use std::path::Path;
use std::process::Command;

fn run(command: &mut Command) {
    let status = command.status().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(status.success(), "{command:?} failed");
}

#[test]
fn the_python_tests_pass() -> std::io::Result<()> {
    let (source, scratch) =
        (Path::new(env!("CARGO_MANIFEST_DIR")), Path::new(env!("CARGO_TARGET_TMPDIR")));
    let environment = scratch.join("python");
    let python = environment.join("bin/python");
    let (wanted, installed) =
        (source.join("tests/requirements.txt"), environment.join("requirements.txt"));
    if fs::read(&installed).ok() != Some(fs::read(&wanted)?) {
        run(Command::new("python3").args(["-m", "venv", "--clear"]).arg(&environment));
        let pip = "-m pip install --quiet --no-compile --disable-pip-version-check -r";
        run(Command::new(&python).args(pip.split(' ')).arg(&wanted));
        fs::copy(&wanted, &installed)?;
    }

    // The package as a wheel lays it out.
    let site = scratch.join("python-package");
    let package = site.join("mfmc");
    let _ = fs::remove_dir_all(&site);
    fs::create_dir_all(&package)?;
    for entry in fs::read_dir(source.join("python/mfmc"))? {
        let entry = entry?;
        if entry.path().is_file() {
            fs::copy(entry.path(), package.join(entry.file_name()))?;
        }
    }
    let library =
        std::env::current_exe()?.with_file_name(format!("{DLL_PREFIX}mfmc_py{DLL_SUFFIX}"));
    fs::copy(library, package.join("_native.abi3.so"))?;

    let pytest = ["-m", "pytest", "--quiet", "-p", "no:cacheprovider"];
    run(Command::new(python).args(pytest).arg(source.join("tests")).env("PYTHONPATH", site));
    Ok(())
}
