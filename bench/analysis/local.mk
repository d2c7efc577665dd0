bench_programs += bench/analysis/simulate
bench_analysis_simulate_LDADD = libsimulation.a $(server_libraries)
