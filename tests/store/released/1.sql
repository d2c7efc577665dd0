-- A database of format 1, as its release wrote it.
PRAGMA auto_vacuum = 2; PRAGMA application_id = 1718645350; PRAGMA user_version = 1;
PRAGMA foreign_keys=OFF;
BEGIN TRANSACTION;
CREATE TABLE state (
    secret BLOB NOT NULL, -- keys the content hashes
    generation INTEGER NOT NULL,
    rolled_until INTEGER NOT NULL
);
INSERT INTO state VALUES(X'65582106a868a8b126da3fff2dd42dc9ca281e58b8c5a75eb9277203f41a1775d3cc691e60adc366cfb91e60b1fe67a84646d2e0e8e92c41ca818227094ba59640531a11293a28c30a948dd0ed20f14eedffd54abe02bb5070ecc6a936ce1c7dd714ed539df9b1af962b49f5a64c61cf1b1dd2b720bea08f2db4aeba96f80dade0dc62f987281b3a1aab55420c26e30a26f91d6987a57c0957aa3fa2015faffd014b02934cea17cd745d14d12b4e3169c007aa751f54a9d9abf3584fe1234709',1,2);
CREATE TABLE records (kind TEXT, key TEXT, value TEXT NOT NULL, PRIMARY KEY (kind, key)) WITHOUT ROWID;
INSERT INTO records VALUES('sampling','app','{"hz":20}');
INSERT INTO records VALUES('token','b1b877ff7686','{"hash":"b1b877ff768690a80d1e3853c5ec4f3f4f5ee6b0b6590f67bdfe04494c1bb666","name":"","product":"","role":"read","rate":0.0,"max_body":0,"series_quota":0,"created":1799075455433221000,"revoked":0}');
CREATE TABLE content_log (entries BLOB NOT NULL);
INSERT INTO content_log VALUES(X'702f32d58bee61fd789cc65701000000fcdd1f71794948cf6fef7c08010000004ddd3742e34d1e0a7cb67b010100000045588774bb852497f83b3a4002000000bd2f3a3d3edb7f0b35d1afb303000000cdea5bc81b0ccdd97b5e288a04000000bc0735974ef00050fd7c6df7020000003cc483b26517d421619b38a703000000a629596fb2c061428731af790100000043ab3bc1d1020f5c41401dd601000000082c793454d7dd325985d45002000000ba6d1f53cdae841e6fce85ed01000000a36994657b7a027e610a644002000000da9906fa723a19bced5c3f7c02000000f2fc054102ea11523c486780030000008832200b4fe6f2b919d29cbf030000004081f48202c76c4c2abdfca004000000f21938671d2de0fcc3d7aa7b04000000a079e3d0fec0907a2f14a83f0500000062216102f9472de15b80296c0500000071aa64c99f51c31110b879e701000000da0d659c289296effb993d410600000042deda46a2da11de766feaa407000000e2f47bf8042fb66ab9fbe485080000003a894bc3e6c6817b50e09829090000000939963842b16cbdcdd6065402000000');
INSERT INTO content_log VALUES(X'54194695b40c012efe9b2d99040000002cbb33d584ddf7ed4c71a83e05000000');
INSERT INTO content_log VALUES(X'a0f9754b9f79ec6cbce56c7806000000dccb98f1b537386525ed9f81060000009ca7555526e4bd8e5cae697907000000dee50c4cb23438365ac0ed5c02000000c2a4f15cc1b66ae5703675390a00000010e7340ae98b9acbe313ad02070000007a026d2a28363738ba87764b0b00000042dfaad980fd302ba2573ee30c000000c1f1a125d943fa758ae890970300000028244f22f21d601941dc16ca08000000b2f123d73f3a010c8a92a3610d000000614e74126579aa61e10bed6104000000');
INSERT INTO content_log VALUES(X'2cd47741924476e5b852b55408000000');
CREATE TABLE content_index (hash BLOB PRIMARY KEY, kind INTEGER, id INTEGER) WITHOUT ROWID;
CREATE TABLE names (id INTEGER PRIMARY KEY, text TEXT NOT NULL);
INSERT INTO names VALUES(1,'app');
INSERT INTO names VALUES(2,'_start');
INSERT INTO names VALUES(3,'main');
INSERT INTO names VALUES(4,'app.c');
INSERT INTO names VALUES(5,'parse');
INSERT INTO names VALUES(6,'game');
INSERT INTO names VALUES(7,'load');
INSERT INTO names VALUES(8,'draw');
CREATE TABLE modules (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    build_id TEXT NOT NULL,
    name TEXT NOT NULL,
    file_offsets INTEGER NOT NULL,
    rename_after INTEGER -- frames above this id await newer symbols; NULL if none do
);
INSERT INTO modules VALUES(1,'f51df03129e8e5c0b0c53517935a207921d2654b','app',0,NULL);
INSERT INTO modules VALUES(2,'93ac61ec5a8eb1396f9fbd350e3169a558528a40','libc.so.6',0,NULL);
CREATE TABLE symbols (build_id TEXT PRIMARY KEY, rank INTEGER NOT NULL, data BLOB NOT NULL);
INSERT INTO symbols VALUES('f51df03129e8e5c0b0c53517935a207921d2654b',83886124,X'7f667073796d730adae2fc27c23ba00a010000002c0000051200000001000000010000000600000022000000480000000010000000000000001000000000000049020000000000002010000000000000000000000000000000000000000000000000000000000000070000000000000000000000000000000c0000000000000000000000000000003b0000000000000000000000000000003b0000000000000000000000000000004100000000000000000000000100038103000121007c2100058901007b9f060402018d01017f9c0201eb027a7f7f006170702e63006d61696e0070617273650066353164663033313239653865356330623063353335313739333561323037393231643236353462005b706c745d005f737461727400');
CREATE TABLE frames (
    id INTEGER PRIMARY KEY,
    module INTEGER NOT NULL, -- or 0
    offset INTEGER NOT NULL,
    given INTEGER NOT NULL,  -- its upload named it, so symbols never do
    text INTEGER,            -- in names: its functions joined by ';'. If that would be long, a
                             -- JSON array of theirs. NULL while unresolved
    sources BLOB             -- varints: name, file and line of each function, outermost first
);
INSERT INTO frames VALUES(1,1,4272,0,2,X'020000');
INSERT INTO frames VALUES(2,2,160516,0,NULL,X'');
INSERT INTO frames VALUES(3,2,160329,0,NULL,X'');
INSERT INTO frames VALUES(4,1,4593,0,3,X'030406');
INSERT INTO frames VALUES(5,1,4495,0,5,X'050404');
INSERT INTO frames VALUES(6,1,4613,0,3,X'030406');
INSERT INTO frames VALUES(7,2,1045140,0,NULL,X'');
INSERT INTO frames VALUES(8,2,867922,0,NULL,X'');
INSERT INTO frames VALUES(9,2,849221,0,NULL,X'');
INSERT INTO frames VALUES(10,0,0,1,3,X'030000');
INSERT INTO frames VALUES(11,0,0,1,7,X'070000');
INSERT INTO frames VALUES(12,0,0,1,5,X'050000');
INSERT INTO frames VALUES(13,0,0,1,8,X'080000');
CREATE TABLE stacks (
    id INTEGER PRIMARY KEY,
    parent INTEGER NOT NULL, -- a lower id, or 0
    width INTEGER NOT NULL,  -- of each frame: see server/store/stack_row.h
    frames BLOB NOT NULL
);
INSERT INTO stacks VALUES(1,0,1,X'0203040506');
INSERT INTO stacks VALUES(2,0,1,X'0203040708090a');
INSERT INTO stacks VALUES(3,0,1,X'0b0c0d');
INSERT INTO stacks VALUES(4,0,1,X'0b0e');
CREATE TABLE label_sets (
    id INTEGER PRIMARY KEY,
    packed BLOB NOT NULL, -- name, NUL, value, NUL...
    product TEXT, version TEXT, channel TEXT, process TEXT, thread TEXT, "trigger" TEXT
);
INSERT INTO label_sets VALUES(1,X'61726368007838365f363400636f7265730032006d656d6f72795f6762003136006f73006c696e75780070726f63657373006d61696e0070726f6475637400617070007472696767657200737461727475700076657273696f6e00312e3000','app','1.0','','main','','startup');
INSERT INTO label_sets VALUES(2,X'746872656164006d61696e007468726561645f6e616d650061707000','','','','','main','');
INSERT INTO label_sets VALUES(3,X'746872656164006d61696e007468726561645f6e616d6500617070007761697400736c65657000','','','','','main','');
INSERT INTO label_sets VALUES(4,X'61726368007838365f3634006f73006c696e75780070726f63657373006d61696e0070726f647563740061707000746872656164006d61696e007472696767657200737461727475700076657273696f6e00312e3000','app','1.0','','main','main','startup');
INSERT INTO label_sets VALUES(5,X'61726368007838365f3634006f73006c696e75780070726f63657373006d61696e0070726f647563740061707000746872656164006d61696e007472696767657200737461727475700076657273696f6e00312e30007761697400736c65657000','app','1.0','','main','main','startup');
INSERT INTO label_sets VALUES(6,X'6469736b006864640070726f647563740067616d65007472696767657200696d706f72740076657273696f6e003200','game','2','','','','import');
INSERT INTO label_sets VALUES(7,X'','','','','','','');
INSERT INTO label_sets VALUES(8,X'70726f647563740067616d65007472696767657200696d706f72740076657273696f6e003200','game','2','','','','import');
CREATE TABLE metrics (id INTEGER PRIMARY KEY, name TEXT, unit TEXT, gauge INTEGER, in_wall INTEGER);
INSERT INTO metrics VALUES(1,'cpu','nanoseconds',0,1);
INSERT INTO metrics VALUES(2,'blocked','nanoseconds',0,1);
INSERT INTO metrics VALUES(3,'idle','nanoseconds',0,0);
INSERT INTO metrics VALUES(4,'samples','count',0,0);
CREATE TABLE shapes (id INTEGER PRIMARY KEY, packed BLOB NOT NULL);
INSERT INTO shapes VALUES(1,X'bfe003040102030404020102040302030400');
INSERT INTO shapes VALUES(2,X'bfe003010401070400');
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
INSERT INTO profile_heads VALUES(1,1799075455110184439,1,1,X'8087a70e03808ece1c03','b4256e2fb3b9acc205de7ef26f5fa396','46efda86400656d5d997013f75d9f31e',X'9d52158ca634744112f0b8fe2e3b48d6',1,0,0,101967644,0,X'80ade204bfe00300ff869ba0dbcadfa222eda794e3829f03018437020200010302008087a70e01030001030202808ece1c0303');
INSERT INTO profile_heads VALUES(2,1799075455354215000,6,2,X'08','kiosk','',X'f0d0f8761238e0cc42aa7cd11dd66ba2',6,0,0,0,0,X'00bfe00300000001000701000002010008');
CREATE TABLE profile_bodies (id INTEGER PRIMARY KEY, samples BLOB, times BLOB, markers BLOB);
INSERT INTO profile_bodies VALUES(1,X'01010080dac409000201020080b489130002',X'28b52ffd200e710000019e01ae098c02019602d804a006',X'28b52ffd2038ad0100c402017569006672616d650003000000010000b8f5e101a7c5890484acaa1bcf858108e2a59823dcf6ef06000000020060f0629863');
INSERT INTO profile_bodies VALUES(2,X'02030102010a06',X'',X'');
CREATE TABLE flows (flow INTEGER, profile INTEGER, PRIMARY KEY (flow, profile)) WITHOUT ROWID;
CREATE TABLE expired (public_id BLOB, product TEXT, day INTEGER, PRIMARY KEY (public_id, product))
    WITHOUT ROWID;
CREATE TABLE census (
    day INTEGER, label_set INTEGER, shape INTEGER,
    profiles INTEGER NOT NULL,
    totals BLOB NOT NULL,
    PRIMARY KEY (day, label_set, shape)
) WITHOUT ROWID;
INSERT INTO census VALUES(-1,1,1,1,X'8087a70e03808ece1c03');
INSERT INTO census VALUES(-1,6,2,1,X'08');
INSERT INTO census VALUES(20822,1,1,1,X'8087a70e03808ece1c03');
INSERT INTO census VALUES(20822,6,2,1,X'08');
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
INSERT INTO series VALUES(1,4,1,1.0,'',20822,1,30000000,1,1,1,1);
INSERT INTO series VALUES(2,4,4,1.0,'',20822,1,3,1,1,1,1);
INSERT INTO series VALUES(3,5,2,1.0,'',20822,1,60000000,1,1,1,1);
INSERT INTO series VALUES(4,5,4,1.0,'',20822,1,3,1,1,1,1);
INSERT INTO series VALUES(5,8,4,1.0,'',20822,1,8,1,1,1,1);
CREATE TABLE rollups (
    id INTEGER PRIMARY KEY AUTOINCREMENT, series INTEGER, day INTEGER, entries INTEGER, data BLOB
);
INSERT INTO rollups VALUES(1,1,20822,1,X'28b52ffd20063100000100808ece1c');
INSERT INTO rollups VALUES(2,1,-1,1,X'28b52ffd20063100000100808ece1c');
INSERT INTO rollups VALUES(3,2,20822,1,X'28b52ffd2003190000010006');
INSERT INTO rollups VALUES(4,2,-1,1,X'28b52ffd2003190000010006');
INSERT INTO rollups VALUES(5,4,20822,1,X'28b52ffd2003190000020006');
INSERT INTO rollups VALUES(6,4,-1,1,X'28b52ffd2003190000020006');
INSERT INTO rollups VALUES(7,3,20822,1,X'28b52ffd20063100000200809c9c39');
INSERT INTO rollups VALUES(8,3,-1,1,X'28b52ffd20063100000200809c9c39');
INSERT INTO rollups VALUES(9,5,20822,2,X'28b52ffd20052900000301010a06');
INSERT INTO rollups VALUES(10,5,-1,2,X'28b52ffd20052900000301010a06');
CREATE TABLE published (
    part INTEGER PRIMARY KEY, -- in rollups, where it may since have been merged into another
    series INTEGER,
    generation INTEGER,
    unit INTEGER,
    self TEXT, -- by function: its id in names, or minus the id of an unresolved frame
    total TEXT,
    stacks TEXT
);
INSERT INTO published VALUES(2,1,1,30000000,'{"5":1}','{"2":1,"-2":1,"-3":1,"3":1,"5":1}','{"1":1}');
INSERT INTO published VALUES(4,2,1,3,'{"5":1}','{"2":1,"-2":1,"-3":1,"3":1,"5":1}','{"1":1}');
INSERT INTO published VALUES(6,4,1,3,'{"-9":1}','{"2":1,"-2":1,"-3":1,"3":1,"-7":1,"-8":1,"-9":1}','{"2":1}');
INSERT INTO published VALUES(8,3,1,60000000,'{"-9":1}','{"2":1,"-2":1,"-3":1,"3":1,"-7":1,"-8":1,"-9":1}','{"2":1}');
INSERT INTO published VALUES(10,5,1,1,'{"5":5,"8":3}','{"3":8,"7":5,"5":5,"8":3}','{"3":5,"4":3}');
DELETE FROM sqlite_sequence;
INSERT INTO sqlite_sequence VALUES('profile_heads',2);
INSERT INTO sqlite_sequence VALUES('modules',2);
INSERT INTO sqlite_sequence VALUES('series',5);
INSERT INTO sqlite_sequence VALUES('rollups',10);
CREATE INDEX modules_by_build_id ON modules (build_id);
CREATE INDEX modules_to_rename ON modules (id) WHERE rename_after IS NOT NULL;
CREATE INDEX frames_by_module ON frames (module);
CREATE UNIQUE INDEX profiles_by_public_id ON profile_heads (public_id, product);
CREATE INDEX profiles_by_time ON profile_heads (start_ns);
CREATE INDEX profiles_by_labels ON profile_heads (label_set, start_ns);
CREATE INDEX profiles_by_install ON profile_heads (install) WHERE install != '';
CREATE INDEX profiles_bypassing ON profile_heads (start_ns) WHERE bypass;
CREATE INDEX series_by_key ON series (upload_key, day);
CREATE INDEX rollups_by_series ON rollups (series, day);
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
COMMIT;
