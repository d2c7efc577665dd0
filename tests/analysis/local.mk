# Also the engine of bench/analysis/simulate.
check_LIBRARIES += libsimulation.a
libsimulation_a_SOURCES = \
	tests/analysis/population.c tests/analysis/population.h \
	tests/analysis/program.c tests/analysis/program.h \
	tests/analysis/trials.c tests/analysis/trials.h
