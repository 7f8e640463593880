//! Runs a program in a workspace and a process group of its own, within a time limit.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::{Call, Failure, quoting};

/// How much of the end of a program's messages is shown.
const LOG_BYTES: u64 = 2000;

/// How long to wait for the last messages, if a child that outlives the program holds its pipe.
const LAST_WORDS: Duration = Duration::from_millis(500);

/// A look at the program that comes this late means that mfmc was suspended.
const SUSPENSION: Duration = Duration::from_secs(1);

pub(super) struct Process<'a> {
    call: &'a Call<'a>,
    pub(super) command: Command,
}

/// The end of a program's messages, which a thread reads as they come.
struct Log {
    tail: Arc<Mutex<Vec<u8>>>,
    /// It hangs up when the pipe is closed.
    reading: Receiver<()>,
}

pub(super) struct Ended {
    pub(super) failure: Option<Failure>,
    /// The end of its messages.
    pub(super) log: String,
}

impl<'a> Process<'a> {
    pub(super) fn new(call: &'a Call<'a>, words: &[String]) -> io::Result<Self> {
        let workspace = call.workspace();
        let (original, copy) = (call.simulator.folder.join(""), workspace.folder.join(""));
        // A whole path into the study's folder would lead every worker to the same file.
        let relocated = |word: &String| match (original.to_str(), copy.to_str()) {
            (Some(original), Some(copy)) if !word.ends_with(".log") && original != "/" => {
                word.replace(original, copy)
            }
            _ => word.clone(),
        };
        let program = relocated(&words[0]);
        let beside_study = copy.join(&program);
        let mut command =
            Command::new(if beside_study.is_file() { &beside_study } else { Path::new(&program) });
        command.args(words[1..].iter().map(relocated)).stdin(Stdio::null());
        command.current_dir(&workspace.folder).env("PWD", &workspace.folder);
        command.env("TMPDIR", workspace.temporary.path());
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        Ok(Self { call, command })
    }

    /// Runs it to its end. Its standard output goes to `output`, or else among the messages.
    pub(super) fn run(
        mut self,
        output: Option<&File>,
        is_success: fn(ExitStatus) -> bool,
    ) -> Result<Ended, Failure> {
        let (log, messages) = Log::new()?;
        match output {
            Some(file) => self.command.stdout(file.try_clone()?),
            None => self.command.stdout(messages.try_clone()?),
        };
        self.command.stderr(messages);
        let mut child = self.spawn().map_err(|error| {
            let remedy =
                "name an executable program first, and each argument as a string of its own";
            let program = Path::new(self.command.get_program());
            let program = program.strip_prefix(&self.call.workspace().folder).unwrap_or(program);
            Failure::Setup(format!("cannot start {program:?}: {error}; {remedy}"))
        })?;
        // The pipe closes only once our own ends of it have.
        self.command.stdout(Stdio::null()).stderr(Stdio::null());
        let status = self.wait(&mut child, output);
        if status.is_err() {
            kill_group(&mut child);
        }
        let log = log.finish();
        let failure = match status {
            Ok(status) if is_success(status) => None,
            Ok(status) => Some(Failure::Run(quoting(&format!("ended with {status}"), &log))),
            Err(Failure::Run(problem)) => Some(Failure::Run(quoting(&problem, &log))),
            Err(failure) => Some(failure),
        };
        Ok(Ended { failure, log })
    }

    /// A program that has just been copied is busy for as long as another thread's child, between
    /// its fork and its exec, still has it open for writing.
    fn spawn(&mut self) -> io::Result<Child> {
        for _ in 0..100 {
            match self.command.spawn() {
                Err(error) if error.kind() == io::ErrorKind::ExecutableFileBusy => {
                    std::thread::sleep(Duration::from_millis(10));
                }
                result => return result,
            }
        }
        self.command.spawn()
    }

    fn wait(&mut self, child: &mut Child, output: Option<&File>) -> Result<ExitStatus, Failure> {
        let start = Instant::now();
        loop {
            if let Some(status) = child.try_wait()? {
                return Ok(status);
            }
            if self.call.cancel.is_raised() {
                return Err(Failure::Interrupted);
            }
            if let Some(limit) =
                self.call.simulator.timeout.filter(|&limit| start.elapsed() > limit)
            {
                return Err(Failure::Run(format!("timed out after {limit:?}")));
            }
            if let Some(output) = output
                && output.metadata()?.len() > sheet::MAX_BYTES as u64
            {
                return Err(Failure::Setup(format!("printed over {} MB", sheet::MAX_BYTES >> 20)));
            }
            // Looking late adds at most a fiftieth to the run's time.
            let (pause, asleep) = (start.elapsed() / 50, Instant::now());
            std::thread::sleep(pause.clamp(Duration::from_micros(100), Duration::from_millis(20)));
            if asleep.elapsed() > SUSPENSION {
                self.call.suspended.set(self.call.suspended.get() + asleep.elapsed());
            }
        }
    }
}

impl Log {
    fn new() -> io::Result<(Self, io::PipeWriter)> {
        let ((mut reader, writer), (open, reading)) = (io::pipe()?, channel());
        let tail = Arc::<Mutex<Vec<u8>>>::default();
        let shared = Arc::clone(&tail);
        std::thread::Builder::new().spawn(move || {
            let mut buffer = vec![0; 1 << 16];
            while let Ok(count @ 1..) = reader.read(&mut buffer) {
                let mut tail = shared.lock().expect("nothing panicked");
                tail.extend(&buffer[..count]);
                let excess = tail.len().saturating_sub(LOG_BYTES as usize);
                tail.drain(..excess);
            }
            drop(open);
        })?;
        Ok((Self { tail, reading }, writer))
    }

    fn finish(self) -> String {
        let _ = self.reading.recv_timeout(LAST_WORDS);
        String::from_utf8_lossy(&self.tail.lock().expect("nothing panicked")).into_owned()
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
