bench_programs += bench/markers/markers
bench_markers_markers_LDADD = libfieldprof.la
bench_markers_markers_LDFLAGS = -no-install
