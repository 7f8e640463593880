//! Runs one stored sample of a model again. That shows a change which no file does, and noise.

use std::path::Path;

use mfmc::Stream;

use crate::engine::{Batch, Purpose};
use crate::folder::Watch;
use crate::session::Session;
use crate::simulator::{Backend, Outputs};
use crate::store::{Store, Witness};
use crate::{Change, Error, Result, schedule};

/// The stored samples among which a witness is chosen, and whose spread a difference is set against.
const NEIGHBOURS: u64 = 256;

/// A change matters from this part of the mean's standard error, which it then raises by 0.5%.
const CHANGE: f64 = 0.1;

/// Noise matters from this part of the outputs' spread, where it is 10⁻⁴ of their variance.
const NOISE: f64 = 0.01;

/// The stored sample that stands for a model's runs, if it has any that did not fail.
///
/// It is the one with the most unusual first output. An edit to a tail or a limit shows there if
/// anywhere, and an output that is mostly zero is not zero there.
pub(crate) fn witness(
    session: &Session,
    store: &mut Store,
    model: usize,
) -> Result<Option<Witness>> {
    let (key, current) =
        (&session.models[model].version, session.current_series(&store.records, model));
    let is_stored = |witness: &&Witness| {
        let is_current = current.iter().any(|&(_, id)| id == witness.series);
        is_current && store.records.series[&witness.series].stored.contains(witness.sample)
    };
    if let Some(witness) =
        store.records.versions[key].witnesses.get(&session.design).filter(is_stored)
    {
        return Ok(Some(witness.clone()));
    }
    for (_, series) in current {
        let mut rows = neighbours(store, series)?;
        rows.sort_by(|a, b| a.1[0].total_cmp(&b.1[0]));
        let Some(median) = rows.get(rows.len() / 2).map(|(_, row)| row[0]) else { continue };
        let [first, last] = [&rows[0], &rows[rows.len() - 1]];
        let sample = if median - first.1[0] > last.1[0] - median { first.0 } else { last.0 };
        return Ok(Some(Witness { series, sample, accepted: None, disputed: None }));
    }
    Ok(None)
}

/// The first stored samples of a series at which the model gave a number, with their outputs.
fn neighbours(store: &Store, series: u64) -> Result<Vec<(u64, Vec<f64>)>> {
    let record = &store.records.series[&series];
    let width = store.records.versions[&record.version].outputs.as_ref().map_or(1, Vec::len);
    // Long rows are fewer, which bounds memory.
    let mut room = NEIGHBOURS.min((1 << 20) / width as u64).max(2);
    let mut rows = Vec::new();
    for range in record.stored.iter() {
        let range = range.start..range.end.min(range.start + room);
        room -= range.end - range.start;
        rows.extend(
            range.clone().zip(store.read(series, range)?.chunks(width).map(<[f64]>::to_vec)),
        );
        if room == 0 {
            break;
        }
    }
    rows.retain(|(_, row)| row.iter().any(|value| value.is_finite()));
    Ok(rows)
}

/// Repeats a sample of each of some models. Returns those that had one, each with the sign of a
/// change if it gave other outputs. Runs that `are_fresh` were made since the files were read.
///
/// # Errors
/// A model that is noisy, and is not declared so.
pub(crate) fn check(
    session: &Session,
    store: &mut Store,
    models: &[usize],
    are_fresh: bool,
) -> Result<Vec<(usize, Option<String>)>> {
    let mut witnesses = Vec::new();
    for &model in models.iter().filter(|&&model| is_repeatable(session, model)) {
        witnesses.extend(witness(session, store, model)?.map(|witness| (model, witness)));
    }
    let batch = |(model, it): &(usize, Witness)| {
        (*model, Batch::of(it.series, it.sample..it.sample + 1, Purpose::Check))
    };
    let mut outputs =
        schedule::try_out("Checking", session, store, witnesses.iter().map(batch).collect())?;
    let mut verdicts = Vec::new();
    for entry in &witnesses {
        let (model, mut witness) = entry.clone();
        let first = outputs.remove(&model).unwrap_or_default();
        let comparison = Comparison::new(session, store, model, &witness)?;
        let mut sign = comparison.difference(&first, are_fresh);
        let bits = Vec::from_iter(first.values.iter().map(|value| value.to_bits()));
        if witness.accepted.as_ref() == Some(&bits) {
            sign = None;
        }
        if sign.is_some() && first.names == comparison.names {
            let second =
                schedule::try_out("Checking", session, store, vec![batch(entry)])?.remove(&model);
            let noise = comparison.noise(&first, &second.unwrap_or_default());
            if noise.iter().any(|&it| it > 0.0) {
                sign = judge_noise(session, &comparison, model, &first, &noise)?;
            }
        }
        let stream = Stream::from_id(store.records.series[&witness.series].stream);
        let (name, input) =
            (&session.models[model].settings.name, session.describe(stream, witness.sample)?);
        let cause = match are_fresh {
            true => {
                "Its runs depend on each other: perhaps they read a file that an earlier run left, \
                 or mix the rows of a batch, or share a file outside their own folders, which \
                 --jobs 1 avoids"
            }
            false => "Something that it uses has changed",
        };
        let sign = sign.map(|sign| format!("model {name:?} {sign} for {input}. {cause}"));
        // A doubt that did not come from a repeat is not lifted by one.
        let lasting = witness.disputed.take().filter(|(bits, _)| bits.is_none());
        witness.disputed = lasting.or(sign.clone().map(|sign| (Some(bits), sign)));
        let version = store.records.versions.edit(&session.models[model].version);
        version.witnesses.insert(session.design.clone(), witness);
        verdicts.push((model, sign));
    }
    store.commit()?;
    Ok(verdicts)
}

/// Repeats a sample of each model that has just made its first `runs`, to see whether it is noisy,
/// or shares a scratch file with its other runs.
pub(crate) fn check_fresh_runs(session: &Session, store: &mut Store, runs: &[u64]) -> Result<()> {
    let mut due = Vec::from_iter(0..session.models.len());
    due.retain(|&index| {
        let model = &session.models[index];
        runs[index] > 0
            && is_repeatable(session, index)
            && !matches!(model.settings.backend, Some(Backend::Builtin(_)))
            && !store.records.versions[&model.version].is_vetted
    });
    if due.is_empty() {
        return Ok(());
    }
    if session.watch()?.is_none_or(|watch| watch.is_empty()) {
        check(session, store, &due, true)?;
    } else {
        // Only when they run one by one does it show which of them writes a file.
        for &model in &due {
            let watch = session.watch()?;
            check(session, store, &[model], true)?;
            for (path, is_scratch) in watch.iter().flat_map(Watch::written) {
                note_written(session, store, model, path, is_scratch);
            }
        }
    }
    for model in due {
        store.records.versions.edit(&session.models[model].version).is_vetted = true;
    }
    store.commit()?;
    dispute(session, store).map_or(Ok(()), |change| Err(Error::Changed(change)))
}

/// Notes a file in the study's own folder that a model writes. If it is a scratch file, the model
/// runs alone from now on, and any runs that it made side by side are in doubt.
fn note_written(session: &Session, store: &mut Store, index: usize, path: &Path, is_scratch: bool) {
    let (model, records) = (&session.models[index], &mut store.records);
    session.study.ignore(records, path);
    let was_parallel = session.jobs() > 1 || model.settings.sbatch_options.is_some();
    if is_scratch
        && records.edit_general().solitary.insert(model.settings.name.clone())
        && was_parallel
    {
        let sign = format!(
            "model {:?} rewrites {} by its whole path, so its runs side by side may have mixed \
             their files. From now on it runs alone",
            model.settings.name,
            path.display()
        );
        if let Some(witness) =
            records.versions.edit(&model.version).witnesses.get_mut(&session.design)
        {
            witness.disputed = Some((None, sign));
        }
    }
}

/// The question that a repeated sample has raised, and that the user has yet to answer.
pub(crate) fn dispute(session: &Session, store: &Store) -> Option<Change> {
    let (models, signs): (Vec<_>, Vec<_>) = (session.models.iter())
        .filter_map(|model| {
            let witness = store.records.versions[&model.version].witnesses.get(&session.design)?;
            Some((model.settings.name.clone(), witness.disputed.clone()?.1))
        })
        .unzip();
    (!models.is_empty()).then(|| Change { models, sign: signs.join(".\nAlso, ") })
}

/// A noisy model has nothing to agree with, unless a seed is among its inputs.
fn is_repeatable(session: &Session, model: usize) -> bool {
    let is_noisy = session.models[model].settings.noisy && !session.study.has_seed();
    !(session.models[model].is_manual() || session.options.keep_runs || is_noisy)
}

/// The sign of a change in a model whose two repeats differ by `noise`.
fn judge_noise(
    session: &Session,
    comparison: &Comparison,
    model: usize,
    outputs: &Outputs,
    noise: &[f64],
) -> Result<Option<String>> {
    if comparison.columns.iter().all(|it| noise[it.index] <= NOISE * it.spread) {
        return Ok(comparison.difference(outputs, true));
    }
    let has_indices = model == 0 && !session.study.aim.sobol_statistics().is_empty();
    let remedy = match session.models[model].settings.noisy {
        true if !has_indices => return Ok(None),
        true => "Sobol indices need all its random numbers to follow from the `seed` input",
        false => {
            "If it draws random numbers, give it `noisy = true`. For Sobol indices it must also \
                  take its seed from an input with `distribution = \"seed\"`"
        }
    };
    Err(session.blame(
        model,
        format!("is noisy: it gave other outputs each time for the same input. {remedy}"),
    ))
}

/// What a witness gave when it was stored.
struct Comparison {
    names: Vec<String>,
    /// The outputs that the study uses. Others, such as a run's time, may differ freely.
    columns: Vec<Column>,
}

struct Column {
    index: usize,
    stored: f64,
    /// The median distance of the neighbours' outputs from the median one.
    spread: f64,
    std_error: f64,
}

impl Comparison {
    fn new(session: &Session, store: &Store, model: usize, witness: &Witness) -> Result<Self> {
        let names =
            |model: usize| store.records.versions[&session.models[model].version].outputs.clone();
        let own = names(model).unwrap_or_default();
        let wanted = session.study.outputs.clone().or(names(0)).unwrap_or(own.clone());
        let stored = store.read(witness.series, witness.sample..witness.sample + 1)?;
        let rows = neighbours(store, witness.series)?;
        // A study that has yet to end may reach any error, so no difference is too small for it.
        let attempt = store.records.studies.get(&session.definition());
        let column = |(index, name): (usize, &String)| {
            let values =
                Vec::from_iter(rows.iter().map(|(_, row)| row[index]).filter(|it| it.is_finite()));
            let centre = median(values.clone());
            let spread = median(values.iter().map(|value| (value - centre).abs()).collect());
            let std_error = attempt.and_then(|it| it.std_errors.get(name)).copied().unwrap_or(0.0);
            Column { index, stored: stored[index], spread, std_error }
        };
        // Outputs that do not fit the study are reported when a round ends.
        let used =
            session.columns(model, &own, &wanted).unwrap_or_else(|_| (0..own.len()).collect());
        Ok(Self { columns: used.into_iter().zip(&wanted).map(column).collect(), names: own })
    }

    /// How some outputs differ from the stored ones, if that matters.
    fn difference(&self, outputs: &Outputs, is_noise: bool) -> Option<String> {
        if outputs.names != self.names {
            return Some(format!(
                "now gives the outputs {:?}, and not {:?}",
                outputs.names, self.names
            ));
        }
        let Column { index, stored, .. } = self.columns.iter().find(|it| {
            let least = if is_noise { NOISE * it.spread } else { CHANGE * it.std_error };
            distance(outputs.values[it.index], it.stored) > least
        })?;
        Some(format!(
            "now gives {} = {:?}, and not {stored:?},",
            self.names[*index], outputs.values[*index]
        ))
    }

    /// The distance between two repeats in each output, or 0 for one that is not used.
    fn noise(&self, first: &Outputs, second: &Outputs) -> Vec<f64> {
        let mut noise = vec![0.0; self.names.len()];
        for &Column { index, .. } in &self.columns {
            noise[index] = distance(
                first.values[index],
                second.values.get(index).copied().unwrap_or(f64::NAN),
            );
        }
        noise
    }
}

/// It is 0 within the rounding of a long sum, whose order may depend on threads and batches.
fn distance(a: f64, b: f64) -> f64 {
    match (a.is_finite(), b.is_finite()) {
        (true, true) => Some((a - b).abs()).filter(|&it| it > 1e-12 * a.abs()).unwrap_or(0.0),
        (false, false) => 0.0,
        _ => f64::INFINITY,
    }
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied().unwrap_or(0.0)
}
