# What the tests that need outside things share. Each takes the path of a built `mfmc`.
set -euo pipefail

mfmc=$(realpath "${1:?give the path of a built mfmc}")
root=$(realpath "$(dirname "$0")/..")

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

fail() {
    echo "FAILED: $*" >&2
    exit 1
}

# Runs a command until it succeeds, for at most a minute.
wait_for() {
    for _ in $(seq 600); do
        "$@" && return
        sleep 0.1
    done
    fail "waited in vain for: $*"
}

# Moves to a scratch folder with the Ishigami study, and runs that through its Python command.
start_study() {
    scratch=$(mktemp -d)
    trap 'jobs -p | xargs -r kill 2>/dev/null || true; rm -rf "$scratch"' EXIT
    mkdir "$scratch/study"
    cd "$scratch/study"
    "$mfmc" init >/dev/null
    sed -i -e "s/^budget = .*/budget = $1/" -e "s/^cost = 0.001/cost = 0.01/" study.toml
    "$mfmc" run study.toml --json >expected.json 2>expected.log || fail "$(cat expected.log)"
}

# The results in a file, without the account, which grows with every check and failure.
estimates() {
    sed -e '/^  "spent":/d' -e '/^  "spending": {/,/}/d' "$1"
}

# Checks that a file of results has every digit of the command's.
expect_same() {
    diff <(estimates expected.json) <(estimates "$1") || fail "$2 gave other numbers than the command"
    echo "ok: $2 gives the same numbers as the command"
}
