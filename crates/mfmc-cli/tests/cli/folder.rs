//! A scratch folder with the test simulators, in which `mfmc` runs.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;

/// A search path that starts with Python's own folder. Version managers put a slow script there.
static PATH: LazyLock<String> = LazyLock::new(|| {
    let script =
        "import os, sys; print(os.path.dirname(sys.executable), os.environ['PATH'], sep=':')";
    let output = Command::new("python3").args(["-c", script]).output().expect("python3 is needed");
    String::from_utf8(output.stdout).unwrap().trim_end().to_owned()
});

pub(crate) struct Folder(
    TempDir,
    #[expect(dead_code, reason = "it is held to be removed")] TempDir,
);

impl Folder {
    pub(crate) fn new() -> Self {
        Self::copy_of(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/files"))
    }

    /// It is alone in its parent, which a run's copies then need not mirror much of.
    fn empty() -> Self {
        let parent = tempfile::tempdir().unwrap();
        Self(tempfile::Builder::new().prefix("a 'study' ").tempdir_in(&parent).unwrap(), parent)
    }

    pub(crate) fn copy_of(source: &Path) -> Self {
        let folder = Self::empty();
        let mut copy = Command::new("cp");
        assert!(
            copy.arg("-R").arg(source.join(".")).arg(folder.0.path()).status().unwrap().success()
        );
        folder
    }

    /// A study of x⁵ on [0, 1] with the cheaper x⁴. Each may have one of `power.py`'s faults.
    pub(crate) fn powers(fine: &str, cheap: &str) -> Self {
        let folder = Self::new();
        let study = format!(
            r#"budget = 60
[[input]]
name = "x"
distribution = "uniform"
lower = 0
upper = 1
[[model]]
name = "fine"
command = ["python3", "-S", "power.py", "5", "{fine}"]
cost = 1.0
[[model]]
name = "cheap"
command = ["python3", "-S", "power.py", "4", "{cheap}"]
cost = 0.01
"#
        );
        folder.write("study.toml", &study);
        folder
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    pub(crate) fn write(&self, name: &str, text: &str) {
        fs::write(self.path(name), text).unwrap();
    }

    /// Replaces text in the study.
    pub(crate) fn edit(&self, from: &str, to: &str) {
        let study = self.read("study.toml");
        assert!(study.contains(from), "the study has no {from}");
        self.write("study.toml", &study.replace(from, to));
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(&self.0)
            .env("LOGS", self.0.path())
            .env("MFMC", env!("CARGO_BIN_EXE_mfmc"));
        // The folder comes first, so that a script in it can stand in for a program.
        command.env("PATH", format!("{}:{}", self.0.path().display(), *PATH));
        command.env("PYTHONDONTWRITEBYTECODE", "1");
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// Starts `mfmc` with the words of `line` as its arguments.
    pub(crate) fn start(&self, line: &str) -> Child {
        self.command(env!("CARGO_BIN_EXE_mfmc")).args(line.split(' ')).spawn().unwrap()
    }

    /// The same, with SIGHUP ignored as under `nohup`, or not, however the tests were started.
    pub(crate) fn start_with_hang_up(&self, handler: &str, line: &str) -> Child {
        let script = format!(
            "import os, signal, sys; signal.signal(signal.SIGHUP, signal.{handler}); \
             os.execv(os.environ['MFMC'], sys.argv)"
        );
        self.command("python3").args(["-c", &script]).args(line.split(' ')).spawn().unwrap()
    }

    /// Runs a script that must succeed. It finds the command in `$MFMC`.
    pub(crate) fn shell(&self, script: &str) {
        let output = self.command("sh").args(["-ec", script]).output().unwrap();
        assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
    }

    /// The standard output of a command that must succeed.
    pub(crate) fn succeed(&self, line: &str) -> String {
        let output = self.start(line).wait_with_output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    /// The error of a command that must fail, which must hold all these phrases.
    pub(crate) fn fail(&self, line: &str, phrases: &[&str]) -> String {
        let output = self.start(line).wait_with_output().unwrap();
        let errors = String::from_utf8(output.stderr).unwrap();
        assert!(!output.status.success() && output.stdout.is_empty(), "{errors}");
        let (_, error) = errors.split_once("error: ").expect(&errors);
        for phrase in phrases {
            assert!(error.contains(phrase), "no {phrase:?} in: {error}");
        }
        error.to_owned()
    }

    pub(crate) fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.succeed(&format!("{line} --json"))).unwrap()
    }

    pub(crate) fn run(&self) -> Value {
        self.json("run study.toml --jobs 2")
    }

    /// The runs that `power.py` has begun with this power.
    pub(crate) fn calls(&self, power: &str) -> u64 {
        self.read("calls.log").lines().filter(|line| line.starts_with(power)).count() as u64
    }
}

/// Results without the account, which grows with every check and failure.
pub(crate) fn estimates(results: &Value) -> Value {
    let mut results = results.clone();
    results
        .as_object_mut()
        .unwrap()
        .retain(|key, _| !["spent", "spending"].contains(&key.as_str()));
    results
}

pub(crate) fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is not a number"))
}

/// Checks an estimate against the truth, to four standard errors.
pub(crate) fn assert_near(estimate: &Value, truth: f64) {
    let distance = (number(&estimate["estimate"]) - truth).abs();
    assert!(distance <= 4.0 * number(&estimate["std_error"]), "{estimate} is far from {truth}");
}

pub(crate) fn wait_until(mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < Duration::from_secs(50), "waited in vain");
        std::thread::sleep(Duration::from_millis(2));
    }
}
