//! A Python that runs the rivals' studies, and asks this process for each run of a model.
//!
//! So both sides have the very same models, and a rival's cost is counted here. A message is a line
//! of JSON, and inputs and outputs follow as the bytes of their `f64`s.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdin, ChildStdout, Stdio};

use anyhow::{Context, Result, anyhow, ensure};
use serde::Deserialize;
use serde_json::{Value, json};

use super::score::Replicate;
use super::task::Task;
use crate::peers::Peers;

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Message {
    Run {
        model: usize,
        runs: usize,
    },
    /// Values, with the half-widths of their intervals.
    Estimates(Vec<(f64, Option<f64>)>),
    Failure(String),
}

/// A study's result, or why the rival gave none.
pub(super) type Attempt = Result<Replicate, String>;

pub(super) struct Pipe {
    python: Child,
    to: ChildStdin,
    from: BufReader<ChildStdout>,
}

impl Pipe {
    pub(super) fn new(peers: &Peers) -> Result<Self> {
        let mut command = peers.command("rivals/serve.py");
        command.env("OPENTURNS_NUM_THREADS", "1").stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut python = command.spawn().with_context(|| format!("{command:?}"))?;
        let to = python.stdin.take().expect("it is piped");
        let from = BufReader::new(python.stdout.take().expect("it is piped"));
        Ok(Self { python, to, from })
    }

    pub(super) fn study(
        &mut self,
        task: &Task,
        (script, settings): (&str, &Value),
        seed: usize,
    ) -> Result<Attempt> {
        let (costs, budget) = (task.costs(), f64::from(task.budget));
        let study = json!({
            "inputs": task.problem.inputs.distributions(), "costs": costs,
            "threshold": task.reference.argument, "budget": task.budget, "seed": seed,
        });
        let request = json!({ "script": script, "settings": settings, "study": study });
        self.to.write_all(format!("{request}\n").as_bytes())?;

        let mut cost = 0.0;
        loop {
            let mut line = String::new();
            ensure!(self.from.read_line(&mut line)? > 0, "{script}.py ended without an answer");
            match serde_json::from_str(&line).with_context(|| format!("{script}.py: {line}"))? {
                Message::Run { model, runs } => {
                    cost += costs[model] * runs as f64;
                    self.run(task, model, runs)?;
                }
                Message::Failure(reason) => return Ok(Err(reason)),
                // The allowance is for rounding in the sum.
                Message::Estimates(_) if cost > budget + 1e-6 => {
                    return Ok(Err(format!("it spent {cost}")));
                }
                Message::Estimates(estimates) => {
                    let ends = |(value, half_width): (f64, Option<f64>)| {
                        (value, half_width.map(|it| [value - it, value + it]))
                    };
                    let estimates = estimates.into_iter().map(ends).collect();
                    return Ok(Ok(Replicate { estimates, spent: cost / budget }));
                }
            }
        }
    }

    fn run(&mut self, task: &Task, model: usize, runs: usize) -> Result<()> {
        let mut inputs = vec![0.0; runs * task.problem.inputs.dimension()];
        let mut outputs = vec![0.0; runs];
        self.from.read_exact(bytemuck::cast_slice_mut(&mut inputs))?;
        task.problem.models[model].evaluator()(&inputs, &mut outputs)
            .map_err(|error| anyhow!("{}: {error}", task.problem.name))?;
        Ok(self.to.write_all(bytemuck::cast_slice(&outputs))?)
    }
}

impl Drop for Pipe {
    fn drop(&mut self) {
        // It keeps nothing, and may have ended already.
        let _ = self.python.kill().and_then(|()| self.python.wait());
    }
}
