//! Decides which version of each model, and so which stored runs, the study's files now stand for.

use std::cell::LazyCell;
use std::collections::{BTreeSet, HashSet};
use std::path::Path;

use crate::error::some_of;
use crate::session::{Model, Session};
use crate::simulator::Backend;
use crate::store::{Patience, Records, Version};
use crate::{Change, Error, Event, Result, keys};

/// Gives each model its version. Returns the change that the user must rule on first, if any.
pub(crate) fn choose(session: &mut Session, records: &mut Records) -> Result<Option<Change>> {
    let names = Vec::from_iter(session.models.iter().map(|model| &model.settings.name));
    if let Some(name) = session.options.rerun.iter().find(|name| !names.contains(name)) {
        return Err(Error::Invalid(format!(
            "--rerun takes one of the models {names:?}, not {name:?}"
        )));
    }
    let (mut doubted, mut files) = (Vec::new(), BTreeSet::new());
    for index in 0..session.models.len() {
        let changes = choose_one(session, records, index);
        if !changes.is_empty() {
            files.extend(changes);
        } else if session.models[index].change.is_none() {
            continue;
        }
        // `--keep-runs` would also keep the runs of an edited model, so the question covers it.
        doubted.push(session.models[index].settings.name.clone());
    }
    let in_use = BTreeSet::from_iter(records.versions.values().filter_map(|it| it.listing.clone()));
    records.listings.retain(|key, _| in_use.contains(key) || *key == session.listing);
    let sign = format!("{} since the stored runs of {doubted:?} were made", some_of(&files));
    Ok((!files.is_empty()).then_some(Change { models: doubted, sign }))
}

/// Returns the changes that put the model's runs in doubt.
fn choose_one(session: &mut Session, records: &mut Records, index: usize) -> Vec<String> {
    let (model, options) = (&session.models[index], &session.options);
    let is_rerun = options.rerun.contains(&model.settings.name);
    let earlier = earlier_versions(session, records, index);
    let mut key = records
        .aliases
        .get(&model.fingerprint)
        .filter(|&key| records.versions.contains_key(key))
        .cloned();
    let mut candidates = Vec::new();
    if key.is_none() && !is_rerun && may_have_other_fingerprint(model) {
        if earlier.iter().all(|key| records.versions[key].is_unclaimed) {
            candidates.clone_from(&earlier);
        }
        key = candidates.pop();
    }
    let is_guess = key.is_some() && !records.aliases.contains_key(&model.fingerprint);
    if options.keep_runs
        && !is_rerun
        && !key.as_ref().is_some_and(|key| has_runs(&records.versions[key]))
    {
        key = earlier.last().cloned().or(key);
    }

    let settings = &model.settings;
    let patience = Patience {
        timeout: settings.timeout,
        retries: settings.retries,
        fail_is_nan: settings.fail_is_nan,
    };
    let mut changes = Vec::new();
    let named =
        LazyCell::new(|| HashSet::<&str>::from_iter(model.named.files.iter().map(|it| &*it.0)));
    if let Some(version) = key.as_ref().map(|key| &records.versions[key]) {
        if model.settings.command().is_some() {
            // The model's own files are those of its fingerprint. It may use another's too.
            // New values of an empirical input have no runs to doubt.
            let is_new = !records
                .series
                .values()
                .any(|it| it.design == session.design && Some(&it.version) == key.as_ref());
            let study = &session.study;
            changes = changed_files(session, records, version, |path| {
                let is_new_input = is_new && study.input_files.contains(&study.folder.join(path));
                !named.contains(path) && Path::new(path).is_relative() && !is_new_input
            });
        } else if !model.mentioned.is_empty() {
            let is_mentioned = |path: &str| model.mentioned.iter().any(|it| it == path);
            changes = changed_files(session, records, version, is_mentioned);
        }
        if is_guess && settings.noisy {
            changes
                .push("a noisy model, which no repeated sample can check, may have changed".into());
        }
        if version.patience.is_some_and(|then| {
            (then != patience && version.has_stored_failures)
                || (then.fail_is_nan && !patience.fail_is_nan)
        }) {
            changes.push(
                "`timeout`, `retries` or `fail_is_nan`, by which runs count as failed, has changed"
                    .into(),
            );
        }
        let is_disputed = version.witnesses.values().any(|witness| witness.disputed.is_some());
        // The same command resumes a rerun that was cut short.
        let is_resumed = version.is_rerun && changes.is_empty() && !is_disputed;
        // Slurm may still have tasks of a version without runs, which must not count now.
        if (is_rerun && !is_resumed) || !(changes.is_empty() || has_runs(version)) {
            key = None;
        }
    }
    if key.is_none() || options.keep_runs {
        changes.clear();
    }

    let is_new = key.is_none();
    let mut keys =
        std::iter::successors(Some(model.fingerprint.clone()), |key| Some(keys::next(key)));
    let key = key
        .or_else(|| keys.find(|key| !records.versions.contains_key(key)))
        .expect("some key is free");
    let is_unrun = !records.versions.get(&key).is_some_and(has_runs);
    let change = earlier.last().filter(|_| is_unrun && !is_rerun).map(|last| {
        let is_own = |path: &str| named.contains(path);
        let files = changed_files(session, records, &records.versions[last], is_own);
        let name = &model.settings.name;
        let sign = match files.is_empty() {
            true => format!("Model {name:?} has changed"),
            false => format!("{}, and with it model {name:?}", some_of(files)),
        };
        options.send(Event::Note(format!("{sign}. Its earlier runs are kept, but not used.")));
        Change { models: vec![name.clone()], sign }
    });

    drop(named);
    let latest = records.versions.values().map(|version| version.recency).max().unwrap_or(0);
    let version = records.versions.edit(&key);
    (version.name, version.cost) = (model.settings.name.clone(), model.settings.cost);
    version.is_rerun |= is_new && is_rerun;
    if changes.is_empty() {
        version.patience = Some(patience);
        // A function runs in place, so the files that appear after its first run are its own.
        let is_function = matches!(settings.backend, Some(Backend::Function(_)));
        if !is_function || is_unrun || options.keep_runs {
            version.listing = Some(session.listing.clone());
        }
    }
    if options.keep_runs {
        for witness in version.witnesses.values_mut() {
            witness.accepted =
                witness.disputed.take().and_then(|(bits, _)| bits).or(witness.accepted.take());
        }
    }
    let is_settled = !is_guess || is_new || options.keep_runs;
    let model = &mut session.models[index];
    (model.version, model.candidates, model.change) = (key, candidates, change);
    if is_settled {
        records.versions.edit(&model.version).recency = latest + 1;
        claim(model, records);
    }
    // Release 0.1.0 did not store declared costs.
    for key in earlier {
        if records.versions[&key].is_unclaimed && records.versions[&key].cost.is_none() {
            records.versions.edit(&key).cost = model.settings.cost;
        }
    }
    changes
}

/// Notes that a model's fingerprint stands for its version.
pub(crate) fn claim(model: &mut Model, records: &mut Records) {
    records.aliases.edit(&model.fingerprint).clone_from(&model.version);
    records.versions.edit(&model.version).is_unclaimed = false;
    model.candidates.clear();
}

/// Release 0.1.0 counted the scripts that a script seemed to use, so its fingerprint of a command
/// may be another. Such a model is found by its name, and confirmed by repeating a sample. Once a
/// version with that name is claimed, no other is a candidate.
fn may_have_other_fingerprint(model: &Model) -> bool {
    matches!(model.settings.backend, Some(Backend::Command(_) | Backend::Dakota { .. }))
}

/// The versions with runs that had a model's name, with the one in use last at the end.
fn earlier_versions(session: &Session, records: &Records, index: usize) -> Vec<String> {
    let is_taken = |key: &String| session.models[..index].iter().any(|model| model.version == *key);
    let name = &session.models[index].settings.name;
    let own = records
        .versions
        .iter()
        .filter(|(key, it)| it.name == *name && has_runs(it) && !is_taken(key));
    let mut own = Vec::from_iter(own);
    own.sort_by_key(|(_, version)| version.recency);
    own.into_iter().map(|(key, _)| key.clone()).collect()
}

fn has_runs(version: &Version) -> bool {
    version.work.samples.runs > 0
}

/// The files of interest that have changed since a version's runs were last known to hold.
fn changed_files(
    session: &Session,
    records: &Records,
    version: &Version,
    is_of_interest: impl Fn(&str) -> bool,
) -> Vec<String> {
    let other = version.listing.as_ref().filter(|&key| *key != session.listing);
    let Some(then) = other.and_then(|key| records.listings.get(key)) else {
        return Vec::new();
    };
    let ignored = session.study.ignored(records);
    let is_ignored =
        |path: &str| ignored.iter().any(|it| session.study.folder.join(path).starts_with(it));
    let changes = then.changes(&records.listings[&session.listing]);
    let changes = changes.filter(|(path, _)| is_of_interest(path) && !is_ignored(path));
    changes.map(|(path, what)| format!("{path} has {what}")).collect()
}
