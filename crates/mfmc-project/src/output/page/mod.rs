//! `report.html`.

mod effort;
mod field;
mod runs;
mod sensitivity;

use mfmc::{Estimate, Sampling};
use report::{Figure, Page};

use super::fields::Item;
use super::sample::{Columns, Sample};
use super::sentences::account;
use super::summary::Summary;
use super::tables;

/// The outputs or fields that have rows in the tables, and those that have figures of their own.
const TABULATED: usize = 50;
const DRAWN: usize = 12;
/// The points that the outputs share in each kind of scatter plot, and the most in one panel. A point
/// takes 65 bytes.
const SHARED_POINTS: usize = 900;
const MOST_POINTS: usize = 300;

/// What the sections of the page are made from.
struct Contents<'a> {
    summary: &'a Summary,
    columns: Columns<'a>,
    /// The items that have figures, each with the output that stands for it.
    drawn: Vec<(&'a Item, usize)>,
    /// The points of a scatter plot.
    points: usize,
}

impl Summary {
    /// The report, as an HTML document that needs no other file. With an empty sample it lacks the
    /// figures that show runs.
    pub fn page(&self, sample: &Sample) -> String {
        let items = self.items();
        let drawn = Vec::from_iter(items.iter().take(DRAWN).map(|it| (it, self.subject(it))));
        let columns = Columns { sample, inputs: self.inputs.len(), outputs: self.outputs.len() };
        let points = MOST_POINTS.min(SHARED_POINTS / drawn.len());
        let contents = Contents { summary: self, columns, drawn, points };

        let mut page = Page::new(self.title.as_deref().unwrap_or("Multi-fidelity study"));
        for answer in self.answers(&items) {
            page.lead(&answer);
        }
        for warning in &self.warnings {
            page.warning(warning);
        }
        let first = contents.drawn[0].1;
        let prediction = self.prediction(first).unwrap_or_default();
        page.paragraph(&format!("{} {prediction}", self.verdict(first)));
        estimates(&mut page, self, &items);
        for &(item, subject) in &contents.drawn {
            output(&mut page, &contents, item, subject);
        }
        effort::progress(&mut page, &contents);
        effort::models(&mut page, &contents);
        effort::allocation(&mut page, self);
        settings(&mut page, self);
        page.paragraph(&account(&self.spending)).html()
    }
}

fn estimates(page: &mut Page, summary: &Summary, items: &[Item]) {
    let mut text = format!("These are statistics of model “{}”.", summary.models[0].work.name);
    if items.len() > DRAWN {
        text += &format!(" Only the first {DRAWN} outputs have figures.");
    }
    if items.len() > TABULATED {
        text += &format!(" The tables have {TABULATED}, and {} has all.", summary.full_table());
    }
    let shifting = summary.shifting().unwrap_or_default();
    page.heading("Estimates").paragraph(&format!("{text} {shifting}"));
    let items = &items[..items.len().min(TABULATED)];
    let of_fields = format!(
        "Outputs whose names differ only in their numbers count as one curve or field. {} has each \
         value.",
        summary.full_table()
    );
    for (table, caption) in [
        (tables::estimates(summary, items), ""),
        (tables::fields(summary, items), &*of_fields),
        (tables::sobol(summary, items), sensitivity::MEANING),
    ] {
        if let Some(table) = table {
            page.table(&table, caption);
        }
    }
}

/// The section of one output or field.
fn output(page: &mut Page, contents: &Contents, item: &Item, subject: usize) {
    let output = &contents.summary.outputs[subject];
    let figures = match output.no_variance {
        true => Vec::new(),
        false => [runs::distribution, runs::against_inputs, sensitivity::bars]
            .iter()
            .filter_map(|figure| figure(contents, subject))
            .collect(),
    };
    match item {
        Item::Single(_) if figures.is_empty() => {}
        Item::Single(_) => drop(page.heading(&format!("Output {}", output.name))),
        Item::Field(it) => {
            let (figure, caption) = field::figure(contents.summary, item, it);
            page.heading(&format!("Outputs {}", it.name)).figure(&figure, &caption);
            if !figures.is_empty() {
                page.subheading(&format!("At {}, where the spread is widest", output.name));
            }
        }
    }
    for (figure, caption) in &figures {
        page.figure(figure, caption);
    }
}

fn settings(page: &mut Page, summary: &Summary) {
    let sampling = match summary.sampling {
        Sampling::Sobol => "scrambled Sobol' points",
        Sampling::Random => "independent random points",
    };
    let mut text = format!(
        "The seed is {}. The samples are {sampling}, and {} fitted to the runs.",
        summary.seed,
        if summary.surrogate { "surrogates are" } else { "no surrogate is" }
    );
    if summary.earlier_runs > 0 {
        text += &format!(
            " {} earlier runs train the surrogate, and are no samples.",
            summary.earlier_runs
        );
    }
    let caption = match summary.correlated {
        true => "Some inputs are correlated, through a Gaussian copula.",
        false => "The inputs are independent.",
    };
    page.heading("Inputs and settings");
    page.table(&tables::inputs(&summary.inputs, TABULATED), caption).paragraph(&text);
}

/// A figure with its caption.
type Captioned = (Figure, String);

fn interval(estimate: &Estimate) -> [f64; 2] {
    estimate.interval.unwrap_or([f64::NAN; 2])
}

/// The points at which both columns have a value.
fn pairs(x: &[f64], y: &[f64]) -> Vec<[f64; 2]> {
    let all = x.iter().zip(y).map(|(&x, &y)| [x, y]);
    all.filter(|point| point.iter().all(|value| value.is_finite())).collect()
}
