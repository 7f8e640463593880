//! Runs a program in a process group of its own, within a time limit.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use super::{Failure, Simulator, quoting};
use crate::interrupt;

/// How much of the end of a program's messages is shown.
const LOG_BYTES: u64 = 2000;

/// Runs a program to its end, and returns the end of its messages.
///
/// Its standard output goes to `output`, or else among the messages. The streams are files and not
/// pipes, so neither a full pipe nor a child that outlives the program can make this hang.
pub(super) fn run(
    simulator: &Simulator,
    words: &[String],
    input: Stdio,
    output: Option<&File>,
) -> Result<String, Failure> {
    let log = tempfile::tempfile()?;
    let beside_study = simulator.folder.join(&words[0]);
    let program = if beside_study.is_file() { beside_study } else { words[0].clone().into() };
    let mut command = Command::new(program);
    command.args(&words[1..]).current_dir(&simulator.folder);
    command.stdin(input).stdout(output.unwrap_or(&log).try_clone()?).stderr(log.try_clone()?);
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    let mut child = command.spawn().map_err(|error| {
        let remedy = "name an executable program first, and each argument as a string of its own";
        Failure::Setup(format!("cannot start {:?}: {error}; {remedy}", words[0]))
    })?;

    let status = wait(&mut child, simulator.timeout, output);
    if status.is_err() {
        kill_group(&mut child);
    }
    let log = tail(&log)?;
    match status {
        Ok(status) if status.success() => Ok(log),
        Ok(status) => Err(Failure::Run(quoting(&format!("ended with {status}"), &log))),
        Err(Failure::Run(problem)) => Err(Failure::Run(quoting(&problem, &log))),
        Err(failure) => Err(failure),
    }
}

fn wait(
    child: &mut Child,
    timeout: Option<Duration>,
    output: Option<&File>,
) -> Result<ExitStatus, Failure> {
    let start = Instant::now();
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(status);
        }
        if interrupt::is_raised() {
            return Err(Failure::Interrupted);
        }
        if let Some(limit) = timeout.filter(|&limit| start.elapsed() > limit) {
            return Err(Failure::Run(format!("timed out after {limit:?}")));
        }
        if let Some(output) = output
            && output.metadata()?.len() > sheet::MAX_BYTES as u64
        {
            return Err(Failure::Setup(format!("printed over {} MB", sheet::MAX_BYTES >> 20)));
        }
        // Looking late adds at most a fiftieth to the run's time.
        let pause = start.elapsed() / 50;
        std::thread::sleep(pause.clamp(Duration::from_micros(100), Duration::from_millis(50)));
    }
}

/// Ends a program and all that it started. Errors are ignored: they mean that it has ended.
fn kill_group(child: &mut Child) {
    #[cfg(unix)]
    {
        use rustix::process::{Pid, Signal, kill_process_group};
        let _ = kill_process_group(Pid::from_child(child), Signal::KILL);
    }
    let _ = child.kill();
    let _ = child.wait();
}

/// The end of a file of messages.
pub(crate) fn tail(mut file: &File) -> io::Result<String> {
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(LOG_BYTES)))?;
    let mut bytes = Vec::new();
    file.take(LOG_BYTES).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
