bench_programs += bench/symbols/symbolize
bench_symbols_symbolize_SOURCES = bench/symbols/symbolize.c
bench_symbols_symbolize_LDADD = $(server_libraries)

EXTRA_DIST += bench/symbols/run bench/symbols/compare.py bench/symbols/interfaces.py
