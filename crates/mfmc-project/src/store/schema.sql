-- The outputs of the samples from `start` up to `stop`, row by row, as little-endian doubles. With
-- bit 48 of `series` set, they are the inputs that were exported for runs by hand.
-- `checksum` is the first 8 bytes of the BLAKE3 hash of the other four columns.
CREATE TABLE evaluations (
    series INTEGER NOT NULL,
    start INTEGER NOT NULL,
    stop INTEGER NOT NULL,
    outputs BLOB NOT NULL,
    checksum INTEGER NOT NULL,
    PRIMARY KEY (series, start)
);

-- All else, as JSON under a key such as `series/123`. records.rs describes each kind.
-- `checksum` covers the key and the value.
CREATE TABLE records (key TEXT PRIMARY KEY, value TEXT NOT NULL, checksum INTEGER NOT NULL);

-- The same again, on other pages, because a record cannot be run again.
CREATE TABLE spare_records (key TEXT PRIMARY KEY, value TEXT NOT NULL, checksum INTEGER NOT NULL);
