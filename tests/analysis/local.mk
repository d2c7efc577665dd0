# Also the engine of bench/analysis/simulate.
check_LIBRARIES += libsimulation.a
libsimulation_a_SOURCES = \
	tests/analysis/population.c tests/analysis/population.h \
	tests/analysis/program.c tests/analysis/program.h \
	tests/analysis/trials.c tests/analysis/trials.h

check_LIBRARIES += libanalysistests.a
libanalysistests_a_SOURCES = tests/analysis/support.c tests/analysis/support.h
analysis_test_libraries = libanalysistests.a libsimulation.a libfronttests.a $(test_libraries)

analysis_tests = tests/analysis/test_diff tests/analysis/test_landmarks \
	tests/analysis/test_markers tests/analysis/test_regressions tests/analysis/test_samples \
	tests/analysis/test_spread
# It would take minutes, and test_regressions uses the same threads.
if !THREAD_SANITIZED
analysis_tests += tests/analysis/test_simulations
endif
check_PROGRAMS += $(analysis_tests)
TESTS += $(analysis_tests)

tests_analysis_test_diff_LDADD = $(analysis_test_libraries)
tests_analysis_test_landmarks_LDADD = $(analysis_test_libraries)
tests_analysis_test_markers_LDADD = $(analysis_test_libraries)
tests_analysis_test_regressions_LDADD = $(analysis_test_libraries)
tests_analysis_test_samples_LDADD = $(analysis_test_libraries)
tests_analysis_test_simulations_LDADD = $(analysis_test_libraries)
tests_analysis_test_spread_LDADD = $(analysis_test_libraries)
