bench_programs += bench/analysis/simulate bench/analysis/workload
bench_analysis_simulate_LDADD = libsimulation.a $(server_libraries)
EXTRA_DIST += bench/analysis/run bench/analysis/measure.py
