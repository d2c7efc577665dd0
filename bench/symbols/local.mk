bench_programs += bench/symbols/symbolize
bench_symbols_symbolize_SOURCES = bench/symbols/symbolize.c
bench_symbols_symbolize_LDADD = $(server_libraries)
