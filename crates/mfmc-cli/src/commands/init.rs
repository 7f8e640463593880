//! `mfmc init`: a study to start from.

use std::path::PathBuf;

use anyhow::{Result, ensure};

const FILES: [(&str, &str); 2] = [
    ("study.toml", include_str!("../../template/study.toml")),
    ("ishigami.py", include_str!("../../template/ishigami.py")),
];

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The folder to write to [default: the current one]
    #[arg(value_name = "DIR")]
    folder: Option<PathBuf>,
}

pub(super) fn run(args: &Args) -> Result<()> {
    let folder = args.folder.clone().unwrap_or_default();
    let files = FILES.map(|(name, text)| (folder.join(name), text));
    for (path, _) in &files {
        ensure!(
            !path.exists(),
            "{} exists already; name another folder: mfmc init DIR",
            path.display()
        );
    }
    for (path, text) in &files {
        report::write_file(path, text)?;
    }
    let [study, script] = files.map(|(path, _)| path.display().to_string());
    super::print(format!("Wrote {study} and {script}. Next: mfmc run {study}"))
}
