//! Judges the mass-conserving model at ranks 3 to 30, on 10,000 samples of the paper's NLS case.

use std::io::Write;

use experiments::reduced::nls::{NlsTraining, Size};
use experiments::{Case, NlsModel};
use mfmc::{Model, Pilot, Stream};
use rayon::prelude::*;

const SAMPLES: usize = 10_000;
const BATCH: usize = 200;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

fn evaluate(model: &dyn Model, offsets: &[f64]) -> Result<Vec<f64>> {
    let mut outputs = vec![0.0; offsets.len()];
    let batches = offsets.par_chunks(BATCH).zip(outputs.par_chunks_mut(BATCH));
    batches.try_for_each(|(offsets, outputs)| model.evaluator()(offsets, outputs))?;
    Ok(outputs)
}

fn main() -> Result<()> {
    let offsets = Case::Nls.inputs().draw(0, Stream::training(1), 0..SAMPLES as u64);
    let full = evaluate(&NlsModel::new(Case::Nls), &offsets)?;
    let designs: Vec<_> = (3..=30).map(|rank| (Size { rank, points: 2 * rank + 4 }, 30)).collect();
    let models = NlsTraining::offsets(1.0, 12)?.conserving(&designs)?;

    let mut out = std::io::stdout().lock();
    writeln!(out, "rank  blow-ups  correlation")?;
    for ((size, _), model) in designs.iter().zip(&models) {
        let outputs = evaluate(model, &offsets)?;
        let pilot = Pilot::from_outputs(vec![full.clone(), outputs], SAMPLES, &[1.0; 2])?;
        let correlation = pilot.covariance(0).correlation(0, 1);
        writeln!(out, "{:4}  {:8}  {correlation:11.4}", size.rank, pilot.failures()[1])?;
    }
    Ok(())
}
