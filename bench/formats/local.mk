bench_programs += bench/formats/files
bench_formats_files_SOURCES = bench/formats/files.c tests/formats/write_as.c
bench_formats_files_LDADD = $(server_libraries)
EXTRA_DIST += bench/formats/run
