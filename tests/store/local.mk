check_LIBRARIES += libstoretests.a
libstoretests_a_SOURCES = \
	tests/store/faults.c tests/store/faults.h \
	tests/store/fixture.c tests/store/fixture.h \
	tests/store/model.c tests/store/model.h
EXTRA_DIST += tests/store/fuzz_record.c tests/store/fuzz_selector.c tests/store/released tests/store/seeds

store_tests = tests/store/test_faults tests/store/test_operation tests/store/test_queries \
	tests/store/test_released tests/store/test_selector tests/store/test_sums \
	tests/store/test_memory tests/store/test_views
check_PROGRAMS += $(store_tests)
TESTS += $(store_tests)

tests_store_test_faults_LDADD = libstoretests.a $(test_libraries)
tests_store_test_operation_LDADD = libstoretests.a $(test_libraries)
tests_store_test_selector_LDADD = $(test_libraries)
tests_store_test_sums_LDADD = libstoretests.a $(test_libraries)
tests_store_test_queries_LDADD = $(test_libraries)
tests_store_test_released_LDADD = libstoretests.a $(test_libraries)
tests_store_test_views_LDADD = libstoretests.a $(test_libraries)
tests_store_test_memory_LDADD = libstoretests.a $(test_libraries)
