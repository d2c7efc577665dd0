bench_programs += bench/fleet/make bench/fleet/send
bench_fleet_make_SOURCES = bench/fleet/make.c bench/fleet/draw.c bench/fleet/draw.h \
	bench/fleet/recording.c bench/fleet/recording.h
bench_fleet_make_LDADD = $(server_libraries)
bench_fleet_send_LDADD = $(server_libraries)
EXTRA_DIST += bench/fleet/run bench/fleet/record bench/fleet/fleet.py bench/fleet/measure.py \
	bench/fleet/corners.py bench/fleet/group_by.mjs
