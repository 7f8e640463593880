//! Runs a study on threads of its own, while the calling thread evaluates Python's models, passes
//! on events and watches for Ctrl-C. No thread waits while it holds the GIL.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use mfmc_project::{Cancel, Error, Event, Findings, Function, Options, Project, Study};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use report::number;

use crate::function::{Callable, Message, PythonFunction};
use crate::transform::PythonTransform;
use crate::{errors, threads, values};

/// How long Ctrl-C may go unnoticed while no model runs on the calling thread.
const TICK: Duration = Duration::from_millis(50);

pub(crate) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Finished>()?;
    module.add_function(wrap_pyfunction!(estimate, module)?)?;
    module.add_function(wrap_pyfunction!(run, module)?)
}

/// The `Controls` of `mfmc/_study.py`.
#[derive(FromPyObject)]
struct Controls<'py> {
    out: Option<PathBuf>,
    jobs: Option<NonZeroUsize>,
    rerun: Vec<String>,
    keep_runs: bool,
    overspend: bool,
    task_command: Vec<OsString>,
    /// Takes a kind of message, and its text.
    tell: Bound<'py, PyAny>,
    /// Stops the models' processes.
    interrupt: Bound<'py, PyAny>,
}

/// A model's name, its evaluator, its key, the files that it mentions, and whether it is pooled.
type Described = (String, Py<PyAny>, String, Vec<PathBuf>, bool);

/// Runs the study with these `keys`, whose models are `functions` where those are not `None`.
/// The `transforms` come with the columns of their inputs.
#[pyfunction]
fn estimate(
    keys: &Bound<'_, PyDict>,
    functions: Vec<Option<Described>>,
    transforms: Vec<(usize, PythonTransform)>,
    controls: Controls<'_>,
) -> PyResult<Finished> {
    let mut host = Host::new(controls);
    let functions = functions.into_iter().map(|it| Some(host.function(it?)));
    let functions = Vec::from_iter(functions);
    let study = Study::from_values(&values::table(keys, 0)?, &functions, ".");
    let mut study = study.map_err(errors::of_study)?;
    for (input, transform) in transforms {
        study.transform(input, Arc::new(transform));
    }
    host.serve(study)
}

/// Runs a study file.
#[pyfunction]
fn run(path: PathBuf, mut controls: Controls<'_>) -> PyResult<Finished> {
    controls.out.get_or_insert_with(|| Project::default_out(&path));
    Host::new(controls).serve(Study::open(path).map_err(errors::of_study)?)
}

/// The calling thread, as a study's servant.
struct Host<'py> {
    controls: Controls<'py>,
    cancel: Cancel,
    callables: Vec<Arc<Callable>>,
    sender: Sender<Message>,
    receiver: Receiver<Message>,
}

/// Tells the calling thread that the study has ended, even in a panic.
struct Ending(Sender<Message>);

impl Drop for Ending {
    fn drop(&mut self) {
        let _ = self.0.send(Message::Done);
    }
}

impl<'py> Host<'py> {
    fn new(controls: Controls<'py>) -> Self {
        let (sender, receiver) = channel();
        Self { controls, cancel: Cancel::default(), callables: Vec::new(), sender, receiver }
    }

    fn function(&mut self, described: Described) -> Arc<dyn Function> {
        let (name, object, key, mentions, is_pooled) = described;
        let (cancel, raised) = (self.cancel.clone(), Mutex::default());
        let callable = Arc::new(Callable { name, object, cancel, raised });
        self.callables.push(Arc::clone(&callable));
        Arc::new(PythonFunction { callable, key, mentions, is_pooled, caller: self.sender.clone() })
    }

    fn options(&self) -> Options {
        let (controls, sender) = (&self.controls, self.sender.clone());
        Options {
            jobs: controls.jobs,
            rerun: controls.rerun.clone(),
            keep_runs: controls.keep_runs,
            overspend: controls.overspend,
            cancel: self.cancel.clone(),
            events: Some(Arc::new(move |event| drop(sender.send(Message::Event(event))))),
            own_output: controls.out.as_ref().map_or_else(Vec::new, |_| mfmc_cli::own_output()),
            task_command: Some(controls.task_command.clone()),
        }
    }

    fn serve(mut self, study: Study) -> PyResult<Finished> {
        let (pool, options, out) = (threads::new_pool()?, self.options(), self.controls.out.take());
        let ending = Ending(self.sender.clone());
        let worker = std::thread::Builder::new().spawn(move || {
            let _ending = ending;
            pool.install(|| match out {
                Some(out) => Project::open(study, out, options)?.findings(),
                None => study.run(options),
            })
        })?;
        let stopped = self.attend();
        let result = self.controls.tell.py().detach(|| worker.join());
        match (result.unwrap_or_else(|panic| std::panic::resume_unwind(panic)), stopped) {
            (_, Some(stop)) => Err(stop),
            (Ok(findings), None) if !self.cancel.is_raised() => Ok(Finished(findings)),
            (result, None) => Err(self.explain(result.err().unwrap_or(Error::Interrupted))),
        }
    }

    /// Answers messages until the study ends. Returns the exception of this thread's own, such as
    /// that of Ctrl-C, that stopped it.
    fn attend(&mut self) -> Option<PyErr> {
        let (py, mut stopped) = (self.controls.tell.py(), None);
        loop {
            let receiver = &mut self.receiver;
            let message = py.detach(move || receiver.recv_timeout(TICK));
            let mut outcome = py.check_signals();
            if outcome.is_err() {
                self.cancel.raise();
            }
            match message {
                Ok(Message::Done) => return stopped.or(outcome.err()),
                Ok(Message::Call(callable, inputs, reply)) => {
                    drop(reply.send(callable.call(py, inputs)));
                }
                Ok(Message::Event(event)) => outcome = outcome.and_then(|()| self.tell(event)),
                Err(_) => {}
            }
            if let Err(error) = outcome {
                stopped.get_or_insert(error);
                self.cancel.raise();
            }
            if self.cancel.is_raised() {
                // It is called again and again, so another Ctrl-C within it does no harm.
                drop(self.controls.interrupt.call0());
            }
        }
    }

    fn tell(&self, event: Event) -> PyResult<()> {
        let (kind, text) = match event {
            Event::Began { title, runs } => ("progress", format!("{title}: {runs} runs")),
            Event::Forecast { plan, .. } => {
                ("progress", format!("The plan is forecast to cost {}.", number(plan, 4)))
            }
            Event::Note(text) => ("note", text),
            Event::Warning(text) => ("warning", text),
            _ => return Ok(()),
        };
        self.controls.tell.call1((kind, errors::respell(&text))).map(drop)
    }

    /// A model's own exception, if that is what ended the study.
    fn explain(&self, error: Error) -> PyErr {
        let py = self.controls.tell.py();
        let raised = self.callables.iter().find_map(|callable| {
            let raised = callable.raised.lock().unwrap_or_else(PoisonError::into_inner).take()?;
            let is_cause = match &error {
                Error::Model { name, .. } => *name == callable.name,
                _ => !raised.is_instance_of::<pyo3::exceptions::PyException>(py),
            };
            is_cause.then_some(raised)
        });
        raised.unwrap_or_else(|| errors::of_study(error))
    }
}

/// A study's results, in the forms that the command gives them.
#[pyclass(frozen, module = "mfmc._native")]
struct Finished(Findings);

#[pymethods]
impl Finished {
    fn json(&self) -> String {
        self.0.summary.json()
    }

    fn text(&self) -> String {
        self.0.summary.to_string()
    }

    /// The rows of `estimates.csv`, as JSON.
    fn rows(&self) -> String {
        serde_json::to_string(&self.0.summary.rows()).expect("plain data has a JSON form")
    }

    fn html(&self, py: Python<'_>) -> String {
        py.detach(|| self.0.summary.page(&self.0.sample))
    }
}
