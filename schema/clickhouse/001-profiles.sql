-- Format 1 in ClickHouse. Every statement can be run again, and ends a line with its semicolon.
-- On a cluster each table is made as NAME_local on every server, under a Distributed table NAME
-- that shards by the expression after SHARD BY. {zstd} and {durable} are left out on old servers.
-- A stamp is unique to one attempt at a write, and starts with its time.

-- A profile is a head (series 0) and a row for each column of samples. They arrive in one block.
-- Of the copies of a key, at most one is uncontested: see server/store/clickhouse/copies.h.
CREATE TABLE profiles (
    day UInt32,
    start_ns Int64,
    key FixedString(24),
    stamp UInt64,
    kind FixedString(12),
    contested UInt8,
    series UInt64,
    detail UInt64,
    ordinal UInt32,
    stacks Array(FixedString(12)) {zstd},
    amounts Array(Int64) {zstd},
    kind_data String {zstd},
    install String,
    run String,
    bytes UInt64,
    weight UInt64,
    totals Array(UInt64),
    flows Array(UInt64),
    directory String {zstd},
    times String,
    markers String
) ENGINE = MergeTree() PARTITION BY day ORDER BY (series, start_ns)
SETTINGS index_granularity = 512 {durable} SHARD BY cityHash64(key);

CREATE TABLE claims (day UInt32, start_ns Int64, key FixedString(24), stamp UInt64,
    kind FixedString(12))
ENGINE = MergeTree() ORDER BY key SETTINGS index_granularity = 1024 {durable}
SHARD BY cityHash64(key);

-- Texts and segments of stacks, with the last day on which a collector needed them.
CREATE TABLE content (hash FixedString(12), shipped UInt32, data String {zstd})
ENGINE = ReplacingMergeTree(shipped) ORDER BY hash SETTINGS index_granularity = 1024 {durable}
SHARD BY cityHash64(hash);

-- Tokens, settings and the like. An empty value is a deleted record.
CREATE TABLE records (kind String, key String, version UInt64, value String)
ENGINE = ReplacingMergeTree(version) ORDER BY (kind, key)
SETTINGS index_granularity = 1024 {durable} SHARD BY cityHash64(kind, key);

-- A symbol table counts once a record names its digest.
CREATE TABLE symbols (digest String, piece UInt32, data String)
ENGINE = ReplacingMergeTree() ORDER BY (digest, piece) SETTINGS index_granularity = 32 {durable}
SHARD BY cityHash64(digest);

-- An edition is a day's sums, which never change: see server/store/clickhouse/editions.h.
CREATE TABLE editions (day UInt32, edition UInt64, cutoff UInt64, profiles UInt64, stamps UInt64)
ENGINE = ReplacingMergeTree(edition) ORDER BY day SHARD BY day;

CREATE TABLE census (day UInt32, edition UInt64, kind FixedString(12), profiles UInt64,
    stamps UInt64, weight UInt64, totals Array(UInt64))
ENGINE = MergeTree() PARTITION BY (day, edition) ORDER BY kind SHARD BY cityHash64(kind);

CREATE TABLE rollups (day UInt32, edition UInt64, series UInt64, stack FixedString(12),
    amount Int64 {zstd})
ENGINE = MergeTree() PARTITION BY (day, edition) ORDER BY series SHARD BY cityHash64(stack);
