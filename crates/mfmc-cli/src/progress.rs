//! Shows a run's events. A round's progress is a bar, or in a log a line a minute.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{HumanCount, HumanDuration, ProgressBar, ProgressStyle};
use mfmc_project::Event;
use report::number;

use crate::terminal::say;

const STEPS: u64 = 1000;
const LOG_INTERVAL: Duration = Duration::from_secs(60);

struct Round {
    title: &'static str,
    runs: u64,
    bar: ProgressBar,
    logged: Instant,
}

pub(crate) fn listener() -> Arc<dyn Fn(Event) + Send + Sync> {
    let round = Mutex::new(None);
    Arc::new(move |event| show(event, &mut round.lock().unwrap_or_else(PoisonError::into_inner)))
}

fn show(event: Event, round: &mut Option<Round>) {
    let text = match event {
        Event::Began { title, runs } => return *round = Some(Round::new(title, runs)),
        Event::Progress { done, share } => {
            return round.iter_mut().for_each(|it| it.show(done, share));
        }
        Event::Ended => return round.take().iter().for_each(|it| it.bar.finish_and_clear()),
        Event::Forecast { round, plan } => format!(
            "The plan is forecast to cost {}, and this round {}.",
            number(plan, 4),
            number(round, 4)
        ),
        Event::Note(text) => text,
        Event::Warning(text) => format!("warning: {text}"),
        _ => return,
    };
    match round {
        Some(round) => round.bar.suspend(|| say(text)),
        None => say(text),
    }
}

impl Round {
    fn new(title: &'static str, runs: u64) -> Self {
        let style =
            ProgressStyle::with_template("{bar:20} {wide_msg}").expect("the template is valid");
        let bar = ProgressBar::new(STEPS).with_style(style);
        if bar.is_hidden() {
            say(format!("{title}: {} runs", HumanCount(runs)));
        }
        Self { title, runs, bar, logged: Instant::now() }
    }

    fn show(&mut self, done: u64, share: f64) {
        let mut line =
            format!("{}: {} of {} runs", self.title, HumanCount(done), HumanCount(self.runs));
        if let Ok(left) =
            Duration::try_from_secs_f64(self.bar.elapsed().as_secs_f64() * (1.0 / share - 1.0))
        {
            line += &format!(", about {} left", HumanDuration(left));
        }
        if self.bar.is_hidden() && self.logged.elapsed() > LOG_INTERVAL {
            say(&line);
            self.logged = Instant::now();
        }
        self.bar.set_position((share * STEPS as f64) as u64);
        self.bar.set_message(line);
    }
}
