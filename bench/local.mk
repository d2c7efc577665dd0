# Benchmarks are built on request, by `make bench-programs`.
bench_programs =
EXTRA_PROGRAMS += $(bench_programs)

include bench/reporter/local.mk
include bench/markers/local.mk
include bench/symbols/local.mk
include bench/formats/local.mk
include bench/analysis/local.mk
include bench/web/local.mk
include bench/fleet/local.mk
include bench/clickhouse/local.mk

phony_targets += bench-programs
# Not prerequisites: `all` starts a second make, which would race with this one.
bench-programs: all
	$(MAKE) $(AM_MAKEFLAGS) $(bench_programs)
