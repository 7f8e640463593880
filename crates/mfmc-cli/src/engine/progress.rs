//! Shows how far a round is and how long it has to go: as a bar, or in a log as a line a minute.

use std::time::{Duration, Instant};

use indicatif::{HumanCount, HumanDuration, ProgressBar, ProgressStyle};

const STEPS: u64 = 1000;
const LOG_INTERVAL: Duration = Duration::from_secs(60);

pub(super) struct Progress {
    title: &'static str,
    models: Vec<Tally>,
    bar: ProgressBar,
    logged: Instant,
}

struct Tally {
    total: u64,
    done: u64,
    seconds_each: Option<f64>,
}

impl Progress {
    /// Starts a round with so many runs of each model.
    pub(super) fn new(title: &'static str, runs: Vec<u64>) -> Self {
        let total: u64 = runs.iter().sum();
        let models = runs.into_iter().map(|total| Tally { total, done: 0, seconds_each: None });
        let style =
            ProgressStyle::with_template("{bar:20} {wide_msg}").expect("the template is valid");
        let bar = if total == 0 { ProgressBar::hidden() } else { ProgressBar::new(STEPS) };
        if total > 0 && bar.is_hidden() {
            eprintln!("{title}: {} runs", HumanCount(total));
        }
        Self { title, models: models.collect(), bar: bar.with_style(style), logged: Instant::now() }
    }

    pub(super) fn total(&self, model: usize) -> u64 {
        self.models[model].total
    }

    pub(super) fn is_done(&self) -> bool {
        self.models.iter().all(|model| model.done >= model.total)
    }

    pub(super) fn advance(&mut self, model: usize, runs: u64, seconds_each: Option<f64>) {
        self.models[model].done += runs;
        self.models[model].seconds_each = seconds_each;
    }

    pub(super) fn note(&self, text: &str) {
        self.bar.suspend(|| eprintln!("{text}"));
    }

    pub(super) fn show(&mut self) {
        let done = HumanCount(self.models.iter().map(|model| model.done).sum());
        let total = HumanCount(self.models.iter().map(|model| model.total).sum());
        let mut line = format!("{}: {done} of {total} runs", self.title);
        let share = self.share_done();
        if let Ok(left) =
            Duration::try_from_secs_f64(self.bar.elapsed().as_secs_f64() * (1.0 / share - 1.0))
        {
            line += &format!(", about {} left", HumanDuration(left));
        }
        if self.bar.is_hidden() && self.logged.elapsed() > LOG_INTERVAL {
            eprintln!("{line}");
            self.logged = Instant::now();
        }
        self.bar.set_position((share * STEPS as f64) as u64);
        self.bar.set_message(line);
    }

    /// The share of the round's time that is done. Models that have not been timed count as free.
    fn share_done(&self) -> f64 {
        let seconds = |runs: fn(&Tally) -> u64| -> f64 {
            self.models
                .iter()
                .map(|model| runs(model) as f64 * model.seconds_each.unwrap_or(0.0))
                .sum()
        };
        seconds(|model| model.done) / seconds(|model| model.total)
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
