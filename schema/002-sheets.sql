-- Format 2: sheets for the SQL views, a coarse census, compressed symbols and binary ids.
-- What was derived from the profiles is emptied here, and the writer rolls it up again.

DROP VIEW callstacks;
DROP VIEW functions;
DROP VIEW profiles;
DROP VIEW published_series;
DROP TABLE published;
DROP TABLE census;
DELETE FROM rollups;
UPDATE state SET rolled_until = 0;

-- See server/store/identity.h.
UPDATE profile_heads SET bypass = 0, install = identity(install), run = identity(run);
UPDATE symbols SET data = compress(data);

CREATE INDEX profiles_with_markers ON profile_bodies (id) WHERE length(markers) > 0;

-- The totals of like profiles. Here and in rollups, day counts from 1970, and -1 is all time. Each
-- profile is counted twice: under all its labels, and in a coarse row under only the rollup labels.
CREATE TABLE census (
    coarse INTEGER, day INTEGER, label_set INTEGER, shape INTEGER,
    profiles INTEGER NOT NULL,
    totals BLOB NOT NULL,
    PRIMARY KEY (coarse, day, label_set, shape)
) WITHOUT ROWID;

-- The series that the views can't tell apart.
CREATE TABLE sheets (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    product TEXT, version TEXT, channel TEXT, process TEXT, thread TEXT, "trigger" TEXT,
    metric TEXT, unit TEXT,
    changes INTEGER NOT NULL DEFAULT 0,
    published_changes INTEGER, -- changes and state.generation when it was last published
    published_generation INTEGER,
    divisor INTEGER NOT NULL DEFAULT 1, -- for a gauge, the number of profiles
    loose INTEGER NOT NULL DEFAULT 0,   -- if not 0, its entries may repeat a stack or function
    UNIQUE (product, version, channel, process, thread, "trigger", metric, unit)
);

-- The series themselves stay, so that none counts against a quota again.
CREATE TEMP TABLE old_series AS SELECT * FROM series;
DROP TABLE series;
CREATE TABLE series (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    label_set INTEGER NOT NULL, -- only the rollup labels
    metric INTEGER NOT NULL,
    fleet_scale REAL NOT NULL,
    upload_key TEXT NOT NULL,   -- whose quota it took, and on which day
    day INTEGER NOT NULL,
    profiles INTEGER NOT NULL DEFAULT 0,
    total INTEGER NOT NULL DEFAULT 0,
    sheet INTEGER,
    for_views INTEGER NOT NULL DEFAULT 0, -- of bypassing profiles: see server/store/series.h
    UNIQUE (for_views, label_set, metric, fleet_scale)
);
CREATE INDEX series_by_key ON series (upload_key, day);
CREATE INDEX series_by_sheet ON series (sheet);

CREATE TRIGGER give_series_a_sheet AFTER INSERT ON series BEGIN
    INSERT INTO sheets (product, version, channel, process, thread, "trigger", metric, unit)
    SELECT product, version, channel, process, thread, "trigger", name, unit
    FROM label_sets, metrics WHERE label_sets.id = new.label_set AND metrics.id = new.metric
    ON CONFLICT DO NOTHING;
    UPDATE series SET sheet = (
        SELECT sheets.id FROM label_sets CROSS JOIN metrics
        CROSS JOIN sheets USING (product, version, channel, process, thread, "trigger", unit)
        WHERE label_sets.id = new.label_set AND metrics.id = new.metric AND sheets.metric = name)
    WHERE id = new.id;
END;

CREATE TRIGGER note_change_of_sheet AFTER UPDATE OF total ON series BEGIN
    UPDATE sheets SET changes = changes + 1 WHERE id = new.sheet;
END;

INSERT INTO series (label_set, metric, fleet_scale, upload_key, day)
SELECT label_set, metric, fleet_scale, upload_key, day FROM old_series;
DROP TABLE old_series;

-- A sheet's all-time values, in a form that stock SQLite can unpack: see server/store/chunks.h.
CREATE TABLE chunks (
    sheet INTEGER,
    of_functions INTEGER, -- or else of stacks
    part INTEGER,         -- in rollups, where it may since have been merged; 0 for them all
    first_key INTEGER,
    scale INTEGER,
    width INTEGER,
    stride INTEGER,       -- the size of an entry
    entries BLOB
);
CREATE INDEX chunks_by_sheet ON chunks (sheet, of_functions, part);

-- The numbers below a chunk's greatest length.
CREATE TABLE places (place INTEGER PRIMARY KEY);
INSERT INTO places
WITH RECURSIVE numbers (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM numbers LIMIT 256)
SELECT n FROM numbers;

CREATE VIEW sheet_entries AS
SELECT sheets.*, of_functions,
    first_key + unicode(substr(entries, place * stride + 1, 1)) - 128 +
        127 * unicode(substr(entries, place * stride + 2, 1)) AS key,
    CAST(substr(entries, place * stride + 3, width) AS INTEGER) * scale AS total,
    CAST(substr(entries, place * stride + 3 + width, width) AS INTEGER) * scale AS self
FROM sheets
CROSS JOIN chunks ON sheet = sheets.id
CROSS JOIN places ON place < length(entries) / stride;

CREATE VIEW stack_texts AS
SELECT id,
    (WITH RECURSIVE walk (id, text) AS (
        SELECT leaf.id, NULL
        UNION ALL
        SELECT parent,
            (SELECT group_concat(frame_texts.text, ';') FROM places CROSS JOIN frame_texts
             WHERE place < length(frames) / width AND frame_texts.id =
                unicode(substr(frames, place * width + 1, 1)) - 1 + 127 * CASE WHEN width > 1 THEN
                unicode(substr(frames, place * width + 2, 1)) - 1 + 127 * CASE WHEN width > 2 THEN
                unicode(substr(frames, place * width + 3, 1)) - 1 + 127 * CASE WHEN width > 3 THEN
                unicode(substr(frames, place * width + 4, 1)) - 1 + 127 * CASE WHEN width > 4 THEN
                unicode(substr(frames, place * width + 5, 1)) - 1
                ELSE 0 END ELSE 0 END ELSE 0 END ELSE 0 END
            ) || coalesce(';' || walk.text, '')
        FROM walk CROSS JOIN stacks ON stacks.id = walk.id)
     SELECT text FROM walk WHERE id = 0) AS text
FROM stacks AS leaf;

-- Text is made outside this view, so that a query pays only for the rows whose text it uses.
CREATE VIEW stack_values AS
SELECT product, version, channel, process, thread, "trigger", metric, unit, key,
    total / divisor AS value
FROM sheet_entries WHERE NOT loose AND of_functions = 0
UNION ALL
SELECT product, version, channel, process, thread, "trigger", metric, unit, min(key),
    sum(total) / divisor
FROM sheet_entries WHERE loose AND of_functions = 0
GROUP BY product, version, channel, process, thread, "trigger", metric, unit,
    (SELECT text FROM stack_texts WHERE id = key);

CREATE VIEW callstacks AS
SELECT product, version, channel, process, thread, "trigger", metric,
    (SELECT text FROM stack_texts WHERE id = key) AS stack, value, unit
FROM stack_values;

CREATE VIEW function_entries AS
SELECT *, CASE WHEN key > 0 THEN (SELECT text FROM names WHERE id = key)
               ELSE (SELECT text FROM frame_texts WHERE id = -key) END AS function
FROM sheet_entries WHERE of_functions = 1;

CREATE VIEW functions AS
SELECT product, version, channel, process, thread, "trigger", metric, function,
    self / divisor AS self, total / divisor AS total, unit
FROM function_entries WHERE NOT loose
UNION ALL
SELECT product, version, channel, process, thread, "trigger", metric, function,
    sum(self) / divisor, sum(total) / divisor, unit
FROM function_entries WHERE loose
GROUP BY product, version, channel, process, thread, "trigger", metric, unit, function;

CREATE VIEW profiles AS
SELECT lower(hex(public_id)) AS id,
    strftime('%Y-%m-%dT%H:%M:%fZ', start_ns / 1000000 / 1000.0, 'unixepoch') AS time,
    label_sets.product, version, channel, process, "trigger",
    CAST(iif(typeof(install) = 'blob', lower(hex(install)), install) AS TEXT) AS install,
    CAST(iif(typeof(run) = 'blob', lower(hex(run)), run) AS TEXT) AS run,
    duration_ns AS duration, nullif(startup_ns, 0) AS startup
FROM profile_heads JOIN label_sets ON label_sets.id = profile_heads.label_set;
