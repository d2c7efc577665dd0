bench_programs += bench/reporter/workload bench/reporter/empty bench/reporter/meter.so
EXTRA_DIST += bench/reporter/run bench/reporter/hosts bench/reporter/common.sh bench/reporter/cold.cc

bench_reporter_workload_SOURCES = bench/reporter/workload.c bench/reporter/deep.c \
	bench/reporter/deep.h
bench_reporter_empty_SOURCES = bench/reporter/empty.c
bench_reporter_meter_so_SOURCES = bench/reporter/meter.c
bench_reporter_meter_so_CFLAGS = $(AM_CFLAGS) -fPIC
bench_reporter_meter_so_LDFLAGS = -Wc,-shared -Wl,-z,now
