EXTRA_DIST += bench/clickhouse/run bench/clickhouse/shards.py
