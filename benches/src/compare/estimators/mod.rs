//! Our error at equal cost, and our coverage, beside the rivals': `cargo xtask compare estimators`.

mod contest;
mod figures;
mod kept;
mod pipe;
mod rivals;
mod score;
mod tables;
mod task;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::value_parser;
use experiments::audit;
use rayon::prelude::*;

use contest::Contest;
use kept::Kept;
use rivals::{RIVALS, Rival};
use score::Score;
use tables::Section;
use task::Task;

const OURS: &str = "mfmc";
const DOCS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs");
/// The line of `rivals.md` below which all is written by `--docs`.
const MARK: &str = "<!-- The rest of this page is written by the command. -->\n";

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Measure our error at equal cost, and our coverage, beside other estimators.
    Estimators(Args),
}

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Our studies of each problem at each budget. At 10,000 there are a quarter as many.
    #[arg(long, value_name = "N", default_value_t = 100, value_parser = value_parser!(u32).range(1..))]
    seeds: u32,
    /// The studies of each rival that samples.
    #[arg(long, value_name = "N", default_value_t = 60, value_parser = value_parser!(u32).range(1..))]
    rival_seeds: u32,
    /// Those of the polynomial chaos and the Gaussian process: a third at 1,000, an eighth at 10,000.
    #[arg(long, value_name = "N", default_value_t = 24, value_parser = value_parser!(u32).range(1..))]
    slow_seeds: u32,
    /// Also rewrite docs/estimators.png and the tables of docs/rivals.md.
    #[arg(long)]
    docs: bool,
    /// The folder for estimators.csv, estimators.png and problems.png.
    #[arg(long, default_value = "results/compare")]
    out: PathBuf,
    /// A Python that has the peers. By default they are installed under target/peers.
    #[arg(long)]
    python: Option<PathBuf>,
}

/// Runs the comparison, and returns how many targets are missed.
pub(crate) fn run(args: &Args) -> Result<usize> {
    let (problems, kept) = (audit::problems(), Kept::new(args.python.clone()));
    let tasks = Task::all(&problems);
    let rivals = tasks.par_iter().with_max_len(1).map(|task| args.rivals(task, &kept));
    let rivals: Vec<_> = rivals.collect::<Result<_>>()?;
    drop(kept);
    let contest = |(task, rivals)| Ok(Contest { ours: args.ours(&task)?, task, rivals });
    let contests: Vec<_> = tasks.into_iter().zip(rivals).map(contest).collect::<Result<_>>()?;

    let (sections, missed) = tables::sections(&contests);
    print!("{}", sections.iter().map(Section::text).collect::<String>());
    let overview = figures::overview(&contests).png()?;
    report::write_file(args.out.join("estimators.csv"), tables::scores(&contests).csv())?;
    report::write_file(args.out.join("estimators.png"), &overview)?;
    report::write_file(args.out.join("problems.png"), figures::problems(&contests).png()?)?;
    if args.docs {
        rewrite_docs(&sections, &overview)?;
    }
    Ok(missed)
}

impl Args {
    fn ours(&self, task: &Task) -> Result<Score> {
        let seeds = self.seeds.div_ceil(if task.budget > 1000 { 4 } else { 1 });
        let study = |seed: u32| {
            let place = || format!("{} at {}, seed {seed}", task.problem.name, task.budget);
            task.ours(seed.into()).with_context(place)
        };
        let replicates: Vec<_> = (0..seeds).into_par_iter().map(study).collect::<Result<_>>()?;
        Ok(Score::new((OURS, "defaults".into()), &replicates, &task.reference.truths))
    }

    /// A score for each setting of each rival, over the seeds on which it gives an answer.
    fn rivals(&self, task: &Task, kept: &Kept) -> Result<Vec<Score>> {
        let mut scores = Vec::new();
        for rival in RIVALS.iter().filter(|rival| rival.question == task.question) {
            let (all_settings, before) = ((rival.settings)(task), scores.len());
            for settings in &all_settings {
                let seeds = self.seeds_of(rival, task.budget);
                let attempts = kept.studies(task, (rival.script, settings), seeds)?;
                let replicates: Vec<_> = attempts.iter().flatten().cloned().collect();
                if let Some(reason) = attempts.iter().find_map(|it| it.as_ref().err()) {
                    let (name, failed) = (task.problem.name, seeds - replicates.len());
                    eprintln!(
                        "{name} at {}: {} {settings} failed on {failed} of {seeds} seeds: {reason}",
                        task.budget, rival.name
                    );
                }
                if !replicates.is_empty() {
                    let label = (rival.name, settings.to_string());
                    scores.push(Score::new(label, &replicates, &task.reference.truths));
                }
            }
            let has_run = all_settings.is_empty() || scores.len() > before;
            ensure!(has_run, "{} failed on {} in every setting", rival.name, task.problem.name);
        }
        Ok(scores)
    }

    fn seeds_of(&self, rival: &Rival, budget: u32) -> usize {
        (match budget {
            _ if !rival.is_slow => self.rival_seeds,
            ..=100 => self.slow_seeds,
            101..=1000 => self.slow_seeds.div_ceil(3),
            _ => self.slow_seeds.div_ceil(8),
        }) as usize
    }
}

fn rewrite_docs(sections: &[Section], overview: &[u8]) -> Result<()> {
    let path = Path::new(DOCS).join("rivals.md");
    let page = std::fs::read_to_string(&path).with_context(|| path.display().to_string())?;
    let (prose, _) = page.split_once(MARK).with_context(|| format!("rivals.md lacks {MARK}"))?;
    let tables: String = sections.iter().map(Section::markdown).collect();
    report::write_file(&path, format!("{prose}{MARK}\n{}\n", tables.trim_end()))?;
    Ok(report::write_file(Path::new(DOCS).join("estimators.png"), overview)?)
}
