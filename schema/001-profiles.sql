-- Format 1. Users query the views at the end; the tables are the collector's own.
-- docs/architecture.md explains the design. One connection writes, and never breaks these:
--   * A profile is stored whole, with all that it refers to, or not at all.
--   * rollups and census hold exactly the profiles with id <= state.rolled_until and no bypass.
--   * What an id of modules, names, frames or stacks means changes only with state.generation.

CREATE TABLE state (
    secret BLOB NOT NULL, -- keys the content hashes
    generation INTEGER NOT NULL,
    rolled_until INTEGER NOT NULL
);
INSERT INTO state VALUES (randomblob(192), 1, 0);

-- Tokens and settings.
CREATE TABLE records (kind TEXT, key TEXT, value TEXT NOT NULL, PRIMARY KEY (kind, key)) WITHOUT ROWID;

-- Content hash to row, for every deduplicated table. New entries gather in content_log, 16 bytes
-- each, and move to the index only when memory is full: a random insert costs a page of the log.
CREATE TABLE content_log (entries BLOB NOT NULL);
CREATE TABLE content_index (hash BLOB PRIMARY KEY, kind INTEGER, id INTEGER) WITHOUT ROWID;

CREATE TABLE names (id INTEGER PRIMARY KEY, text TEXT NOT NULL);

CREATE TABLE modules (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    build_id TEXT NOT NULL,
    name TEXT NOT NULL,
    file_offsets INTEGER NOT NULL,
    rename_after INTEGER -- frames above this id await newer symbols; NULL if none do
);
CREATE INDEX modules_by_build_id ON modules (build_id);
CREATE INDEX modules_to_rename ON modules (id) WHERE rename_after IS NOT NULL;

CREATE TABLE symbols (build_id TEXT PRIMARY KEY, rank INTEGER NOT NULL, data BLOB NOT NULL);

CREATE TABLE frames (
    id INTEGER PRIMARY KEY,
    module INTEGER NOT NULL, -- or 0
    offset INTEGER NOT NULL,
    given INTEGER NOT NULL,  -- its upload named it, so symbols never do
    text INTEGER,            -- in names: its functions joined by ';'. If that would be long, a
                             -- JSON array of theirs. NULL while unresolved
    sources BLOB             -- varints: name, file and line of each function, outermost first
);
CREATE INDEX frames_by_module ON frames (module);

-- A stack is a shorter one, whose depth is a multiple of 16, and up to 16 frames more.
CREATE TABLE stacks (
    id INTEGER PRIMARY KEY,
    parent INTEGER NOT NULL, -- a lower id, or 0
    width INTEGER NOT NULL,  -- of each frame: see server/store/stack_row.h
    frames BLOB NOT NULL
);

CREATE TABLE label_sets (
    id INTEGER PRIMARY KEY,
    packed BLOB NOT NULL, -- name, NUL, value, NUL...
    product TEXT, version TEXT, channel TEXT, process TEXT, thread TEXT, "trigger" TEXT
);

CREATE TABLE metrics (id INTEGER PRIMARY KEY, name TEXT, unit TEXT, gauge INTEGER, in_wall INTEGER);

-- What a profile's totals mean: see server/store/shape.h.
CREATE TABLE shapes (id INTEGER PRIMARY KEY, packed BLOB NOT NULL);

CREATE TABLE profile_heads (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    start_ns INTEGER NOT NULL,
    label_set INTEGER NOT NULL, -- without install and run
    shape INTEGER NOT NULL,
    totals BLOB NOT NULL,
    install TEXT NOT NULL,
    run TEXT NOT NULL,
    public_id BLOB NOT NULL,
    product INTEGER NOT NULL, -- in names
    series_quota INTEGER NOT NULL,
    bypass INTEGER NOT NULL DEFAULT 0, -- the rollups would not take it
    duration_ns INTEGER NOT NULL,
    startup_ns INTEGER NOT NULL,
    directory BLOB NOT NULL -- this and the blobs of profile_bodies: see server/store/record.h
);
CREATE UNIQUE INDEX profiles_by_public_id ON profile_heads (public_id, product);
CREATE INDEX profiles_by_time ON profile_heads (start_ns);
CREATE INDEX profiles_by_labels ON profile_heads (label_set, start_ns);
CREATE INDEX profiles_by_install ON profile_heads (install) WHERE install != '';
CREATE INDEX profiles_bypassing ON profile_heads (start_ns) WHERE bypass;

CREATE TABLE profile_bodies (id INTEGER PRIMARY KEY, samples BLOB, times BLOB, markers BLOB);

CREATE TABLE flows (flow INTEGER, profile INTEGER, PRIMARY KEY (flow, profile)) WITHOUT ROWID;

-- Profiles that retention removed, so that a late resend doesn't bring them back.
CREATE TABLE expired (public_id BLOB, product TEXT, day INTEGER, PRIMARY KEY (public_id, product))
    WITHOUT ROWID;

-- The totals of like profiles. Here and in rollups, day counts from 1970, and -1 is all time.
CREATE TABLE census (
    day INTEGER, label_set INTEGER, shape INTEGER,
    profiles INTEGER NOT NULL,
    totals BLOB NOT NULL,
    PRIMARY KEY (day, label_set, shape)
) WITHOUT ROWID;

CREATE TABLE series (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    label_set INTEGER NOT NULL, -- only the rollup labels
    metric INTEGER NOT NULL,
    fleet_scale REAL NOT NULL,
    upload_key TEXT NOT NULL,   -- whose quota it took, and on which day
    day INTEGER NOT NULL,
    profiles INTEGER NOT NULL DEFAULT 0,
    total INTEGER NOT NULL DEFAULT 0,
    changes INTEGER NOT NULL DEFAULT 0,
    published_changes INTEGER,  -- changes and state.generation when it was last published
    published_generation INTEGER,
    divisor INTEGER NOT NULL DEFAULT 1, -- for a gauge, the profiles that a row of the views covers
    UNIQUE (label_set, metric, fleet_scale)
);
CREATE INDEX series_by_key ON series (upload_key, day);

-- A series' values by stack on a day are the sum of its parts: see server/store/part.h.
CREATE TABLE rollups (
    id INTEGER PRIMARY KEY AUTOINCREMENT, series INTEGER, day INTEGER, entries INTEGER, data BLOB
);
CREATE INDEX rollups_by_series ON rollups (series, day);

-- Each all-time part as JSON objects, for the views. Their values count in `unit`s.
CREATE TABLE published (
    part INTEGER PRIMARY KEY, -- in rollups, where it may since have been merged into another
    series INTEGER,
    generation INTEGER,
    unit INTEGER,
    self TEXT, -- by function: its id in names, or minus the id of an unresolved frame
    total TEXT,
    stacks TEXT
);
CREATE INDEX published_by_series ON published (series);

CREATE VIEW frame_texts AS
SELECT id, coalesce(
    (SELECT text FROM names WHERE names.id = frames.text),
    (SELECT group_concat(names.text, ';') FROM json_each(frames.text) AS function
     CROSS JOIN names ON names.id = function.value),
    (SELECT name || '+' FROM modules WHERE modules.id = frames.module) || printf('0x%x', offset),
    printf('0x%x', offset)) AS text
FROM frames;

CREATE VIEW published_series AS
SELECT product, version, channel, process, thread, "trigger", metrics.name AS metric,
    metrics.unit AS metric_unit, divisor, published.*
FROM series
CROSS JOIN label_sets ON label_sets.id = series.label_set
CROSS JOIN metrics ON metrics.id = series.metric
CROSS JOIN published ON published.series = series.id;

CREATE VIEW callstacks AS
SELECT product, version, channel, process, thread, "trigger", metric,
    (WITH RECURSIVE walk (id, text) AS (
        SELECT CAST(entry.key AS INTEGER), NULL
        UNION ALL
        SELECT stacks.parent,
            (SELECT group_concat(frame_texts.text, ';')
             FROM json_each('[0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15]') AS place
             CROSS JOIN frame_texts
             WHERE place.value * width < length(frames) AND frame_texts.id =
                unicode(substr(frames, place.value * width + 1, 1)) - 1 + 127 * iif(width < 2, 0,
                unicode(substr(frames, place.value * width + 2, 1)) - 1 + 127 * iif(width < 3, 0,
                unicode(substr(frames, place.value * width + 3, 1)) - 1 + 127 * iif(width < 4, 0,
                unicode(substr(frames, place.value * width + 4, 1)) - 1 + 127 * iif(width < 5, 0,
                unicode(substr(frames, place.value * width + 5, 1)) - 1))))
            ) || coalesce(';' || walk.text, '')
        FROM walk CROSS JOIN stacks ON stacks.id = walk.id)
     SELECT text FROM walk WHERE id = 0) AS stack,
    sum(entry.value * published_series.unit) / divisor AS value, metric_unit AS unit
FROM published_series CROSS JOIN json_each(published_series.stacks) AS entry
GROUP BY product, version, channel, process, thread, "trigger", metric, metric_unit, stack;

CREATE VIEW functions AS
SELECT product, version, channel, process, thread, "trigger", metric,
    coalesce((SELECT text FROM names WHERE id = CAST(entry.key AS INTEGER)),
             (SELECT text FROM frame_texts WHERE id = -entry.key)) AS function,
    sum(is_self * entry.value * published_series.unit) / divisor AS self,
    sum((1 - is_self) * entry.value * published_series.unit) / divisor AS total, metric_unit AS unit
FROM published_series
CROSS JOIN (SELECT 0 AS is_self UNION ALL SELECT 1)
CROSS JOIN json_each(iif(is_self, published_series.self, published_series.total)) AS entry
GROUP BY product, version, channel, process, thread, "trigger", metric, metric_unit, function;

CREATE VIEW profiles AS
SELECT lower(hex(public_id)) AS id,
    strftime('%Y-%m-%dT%H:%M:%fZ', start_ns / 1000000 / 1000.0, 'unixepoch') AS time,
    label_sets.product, version, channel, process, "trigger", install, run,
    duration_ns AS duration, nullif(startup_ns, 0) AS startup
FROM profile_heads JOIN label_sets ON label_sets.id = profile_heads.label_set;
