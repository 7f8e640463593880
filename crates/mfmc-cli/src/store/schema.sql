-- One version of a model. `fingerprint` is a hash of all that its outputs depend on.
CREATE TABLE models (
    fingerprint TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    outputs TEXT, -- the names of its outputs, as JSON
    timing TEXT -- sums over its batches, as JSON
);

-- One model on one stream of inputs. `design` is a hash of the seed and the inputs.
CREATE TABLE series (
    id INTEGER PRIMARY KEY,
    model TEXT NOT NULL REFERENCES models,
    design TEXT NOT NULL,
    stream INTEGER NOT NULL
);

-- The outputs of the samples from `start` up to `stop`, row by row, as little-endian doubles.
CREATE TABLE evaluations (
    series INTEGER NOT NULL,
    start INTEGER NOT NULL,
    stop INTEGER NOT NULL,
    outputs BLOB NOT NULL,
    PRIMARY KEY (series, start)
);

-- How far each series was asked for, by studies whose samples have the same points.
CREATE TABLE requests (
    layout TEXT NOT NULL,
    series INTEGER NOT NULL REFERENCES series,
    position INTEGER NOT NULL, -- the model's place in the study
    stop INTEGER NOT NULL,
    PRIMARY KEY (layout, series, position)
);

-- The measured seconds per run, fixed after the pilot so that a rerun makes the same plan.
CREATE TABLE costs (
    model TEXT NOT NULL REFERENCES models,
    design TEXT NOT NULL,
    seconds REAL NOT NULL,
    PRIMARY KEY (model, design)
);

-- Each version of the study, with the samples that it built on and, once it has ended, its plan.
CREATE TABLE studies (
    definition TEXT PRIMARY KEY,
    paid TEXT NOT NULL,
    plan TEXT
);

-- The inputs that were handed out for runs by hand.
CREATE TABLE exports (
    series INTEGER NOT NULL REFERENCES series,
    sample INTEGER NOT NULL,
    inputs BLOB NOT NULL,
    PRIMARY KEY (series, sample)
) WITHOUT ROWID;

-- Files that a command names and turned out to write.
CREATE TABLE written (path TEXT PRIMARY KEY);
