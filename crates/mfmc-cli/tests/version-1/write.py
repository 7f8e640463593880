"""Writes the stores in this folder from its studies: write.py PATH/TO/mfmc-0.1.0."""

import csv
import subprocess
import sys
from pathlib import Path


def mfmc(*words: str | Path) -> str:
    return subprocess.run([sys.argv[1], *words], check=True, stdout=subprocess.PIPE).stdout.decode()


def run_edited(study: Path, old: str, new: str) -> None:
    Path("edited.toml").write_text(study.read_text().replace(old, new))
    mfmc("run", "edited.toml", "--out", f"{study.stem}-results")
    Path("edited.toml").unlink()


def fill_in(study: Path, name: str) -> int:
    rows = list(csv.DictReader(mfmc("export", study).splitlines()))
    with open(name, "w") as file:
        print("id,a,b,y", file=file)
        for row in rows:
            a, b = float(row["a"]), float(row["b"])
            y = a + a * b + (0.2 * a * a if row["model"] == "coarse" else 0)
            print(f"{row['id']},{a},{b},{y}", file=file)
    return len(rows)


for study in sorted(Path().glob("*.toml")):
    if study.stem == "unfinished":
        mfmc("run", study, "--pilot-only")
    elif study.stem == "exported":
        fill_in(study, "done.csv")
        mfmc("import", study, "done.csv")
        fill_in(study, "exported.csv")
    else:
        while study.stem == "by-hand" and fill_in(study, "done.csv"):
            mfmc("import", study, "done.csv")
        mfmc("run", study)
    # These stores go on to hold a later study, which is not the one in the file.
    if study.stem in ("extended", "edited-back"):
        results = Path(f"{study.stem}-results/results.json")
        first = results.read_text()
        edit = ("budget = 40", "budget = 150") if study.stem == "extended" else ('"1"', '"3"')
        run_edited(study, *edit)
        results.write_text(first)
for path in [Path("done.csv"), *Path().glob("*/report.html")]:
    path.unlink()
