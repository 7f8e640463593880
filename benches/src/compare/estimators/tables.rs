//! The findings as tables, for the terminal and for the manual.

use report::{Cell, Table, number};

use super::OURS;
use super::contest::{self, Contest, LEAST_LEAD, MOST_LAG};
use super::rivals::RIVALS;
use super::score::Score;
use super::task::{BUDGETS, Question};

/// A table of text under a heading. The first row is the header.
pub(super) struct Section {
    heading: &'static str,
    rows: Vec<Vec<String>>,
}

impl Section {
    pub(super) fn text(&self) -> String {
        let mut table = Table::new(&self.rows[0]);
        for row in &self.rows[1..] {
            table.row(row.iter().map(|cell| cell.as_str().into()));
        }
        format!("{}\n\n{table}\n", self.heading)
    }

    pub(super) fn markdown(&self) -> String {
        let line = |row: &Vec<String>| format!("| {} |\n", row.join(" | "));
        let (header, rule) = (line(&self.rows[0]), "|---".repeat(self.rows[0].len()));
        let body: String = self.rows[1..].iter().map(line).collect();
        format!("### {}\n\n{header}{rule}|\n{body}\n", self.heading)
    }
}

/// The sections, and how many targets are missed.
pub(super) fn sections(contests: &[Contest]) -> ([Section; 4], usize) {
    let (targets, missed) = targets(contests);
    ([targets, losses(contests), others(contests), coverage(contests)], missed)
}

fn by_budget(name: &str, cell: impl FnMut(u32) -> String) -> Vec<String> {
    [name.to_owned()].into_iter().chain(BUDGETS.map(cell)).collect()
}

fn percent(share: Option<f64>) -> String {
    share.map_or("no interval".into(), |share| format!("{:.0}%", 100.0 * share))
}

fn targets(contests: &[Contest]) -> (Section, usize) {
    let mut missed = 0;
    let mut judged = |value: f64, is_met: bool| {
        missed += usize::from(!is_met);
        format!("{}{}", number(value, 3), if is_met { "" } else { " (missed)" })
    };
    let count = |counts: fn(&Contest) -> bool| {
        move |budget| {
            let all = || contest::at(contests, Question::Mean, budget);
            format!("{} of {}", all().filter(|it| counts(it)).count(), all().count())
        }
    };
    let lead = format!("RMSE below the best rival that covers 90% by (at least {LEAST_LEAD})");
    let lag = format!("RMSE over the best rival of any kind (at most {MOST_LAG})");
    let rows = vec![
        by_budget("Budget", |budget| budget.to_string()),
        by_budget(&lead, |budget| {
            let lead = contest::lead(contests, budget);
            judged(lead, lead >= LEAST_LEAD)
        }),
        by_budget(&lag, |budget| {
            let lag = contest::lag(contests, budget);
            judged(lag, lag <= MOST_LAG)
        }),
        by_budget("Problems on which a rival covers 90%", count(|it| it.lead().is_some())),
        by_budget(
            "Problems on which that rival wins",
            count(|it| it.lead().is_some_and(|it| it < 1.0)),
        ),
        by_budget("Problems on which any rival wins", count(|it| it.lag() > Some(1.0))),
    ];
    (Section { heading: "The mean of the smooth problems", rows }, missed)
}

fn losses(contests: &[Contest]) -> Section {
    let cell = |contest: &Contest| {
        let ahead = |it: &&Score| it.rmse < contest.ours.rmse;
        let (best, holds) = (contest.best(|_| true), contest.best_that_holds());
        let named =
            |it: &Score| format!("{} {}", number(contest.ours.rmse / it.rmse, 2), it.method);
        let holds = holds.filter(ahead).map(named);
        let best = best.filter(ahead).map(named).filter(|best| Some(best) != holds.as_ref());
        let both: Vec<_> = best.into_iter().chain(holds.map(|it| format!("{it} †"))).collect();
        both.join("; ")
    };
    let mut rows = vec![by_budget("Budget", |budget| budget.to_string())];
    let means: Vec<_> = contests.iter().filter(|it| it.task.question == Question::Mean).collect();
    for problem in means.chunks(BUDGETS.len()) {
        let name = problem[0].task.problem.name.to_owned();
        rows.push([name].into_iter().chain(problem.iter().map(|it| cell(it))).collect());
    }
    rows.retain(|row| row[1..].iter().any(|cell| !cell.is_empty()));
    Section { heading: "Where we lose: our RMSE over the rival's († if it covers 90%)", rows }
}

fn others(contests: &[Contest]) -> Section {
    #[rustfmt::skip]
    let header = [
        "Problem", "Budget", "Our RMSE", "Our coverage", "Rival", "Its RMSE", "Its coverage", "Winner",
    ];
    let row = |contest: &Contest| {
        let (Contest { task, ours, .. }, rival) = (contest, contest.best(|_| true)?);
        let error = |it: &Score| match task.question {
            Question::RareEvent => format!("{:.1}%", 100.0 * it.rmse / task.unit()),
            _ => number(it.rmse, 2),
        };
        Some(vec![
            task.problem.name.into(),
            task.budget.to_string(),
            error(ours),
            percent(ours.coverage),
            rival.method.into(),
            error(rival),
            percent(rival.coverage),
            if rival.rmse < ours.rmse { rival.method } else { OURS }.into(),
        ])
    };
    let rows = contests.iter().filter(|it| it.task.question != Question::Mean).filter_map(row);
    let rows = [header.map(String::from).into()].into_iter().chain(rows).collect();
    Section { heading: "Rare events and Sobol indices", rows }
}

fn coverage(contests: &[Contest]) -> Section {
    let rivals = RIVALS.iter().filter(|it| it.question == Question::Mean).map(|it| it.name);
    let row = |method: &str| {
        by_budget(method, |budget| {
            let all =
                || contest::at(contests, Question::Mean, budget).filter_map(|it| it.of(method));
            let least = all().filter_map(|it| it.coverage).reduce(f64::min);
            let seeds = all().map(|it| it.seeds).min();
            seeds.map_or("not run".into(), |seeds| format!("{} ({seeds})", percent(least)))
        })
    };
    let header = by_budget("Budget", |budget| budget.to_string());
    let rows = [header].into_iter().chain([OURS].into_iter().chain(rivals).map(row)).collect();
    Section { heading: "The mean's least coverage on any problem (and the seeds)", rows }
}

/// Every score, of every setting.
pub(super) fn scores(contests: &[Contest]) -> Table {
    #[rustfmt::skip]
    let mut table = Table::new([
        "Problem", "Statistic", "Budget", "Method", "Settings", "Seeds", "RMSE", "Coverage",
    ]);
    for Contest { task, ours, rivals } in contests {
        for score in [ours].into_iter().chain(rivals) {
            table.row([
                task.problem.name.into(),
                task.question.name().into(),
                (task.budget as usize).into(),
                score.method.into(),
                score.settings.as_str().into(),
                score.seeds.into(),
                Cell::Rounded(score.rmse, 3),
                score.coverage.map(|it| Cell::Rounded(it, 3)).into(),
            ]);
        }
    }
    table
}
