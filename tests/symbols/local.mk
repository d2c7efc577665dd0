check_LIBRARIES += libsymboltests.a
libsymboltests_a_SOURCES = tests/symbols/support.c tests/symbols/support.h
symbol_test_libraries = libsymboltests.a libfronttests.a $(test_libraries)

symbol_tests = \
	tests/symbols/test_adding \
	tests/symbols/test_damage \
	tests/symbols/test_late \
	tests/symbols/test_queries \
	tests/symbols/test_running \
	tests/symbols/test_search \
	tests/symbols/test_toolchains \
	tests/symbols/test_units
check_PROGRAMS += $(symbol_tests)
TESTS += $(symbol_tests)

tests_symbols_test_adding_LDADD = $(symbol_test_libraries)
tests_symbols_test_damage_LDADD = $(symbol_test_libraries)
tests_symbols_test_late_LDADD = $(symbol_test_libraries)
tests_symbols_test_queries_LDADD = $(symbol_test_libraries)
tests_symbols_test_running_LDADD = $(symbol_test_libraries)
tests_symbols_test_search_LDADD = $(symbol_test_libraries)
tests_symbols_test_toolchains_LDADD = $(symbol_test_libraries)
tests_symbols_test_units_LDADD = $(symbol_test_libraries)

EXTRA_DIST += tests/symbols/fixtures tests/symbols/seeds \
	tests/symbols/fuzz_elf.c tests/symbols/fuzz_symbol_table.c
