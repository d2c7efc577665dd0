# The spool, the upload and `fieldprof run`.
delivery_tests = tests/delivery/spool tests/delivery/upload
check_PROGRAMS += $(delivery_tests)
TESTS += $(delivery_tests)

delivery_test_sources = tests/delivery/mock.c tests/delivery/mock.h
tests_delivery_spool_SOURCES = tests/delivery/spool.c $(delivery_test_sources)
tests_delivery_spool_LDADD = libdelivery.a $(test_libraries)
tests_delivery_upload_SOURCES = tests/delivery/upload.c $(delivery_test_sources)
tests_delivery_upload_LDADD = libdelivery.a $(test_libraries)
EXTRA_DIST += tests/delivery/fuzz_channel.c

# The preload library is never sanitized, so ThreadSanitizer would add nothing here.
if !THREAD_SANITIZED
check_PROGRAMS += tests/delivery/run tests/delivery/known_shares
TESTS += tests/delivery/run
tests_delivery_run_LDADD = $(test_libraries)
tests_delivery_known_shares_CFLAGS = $(AM_CFLAGS) -fno-sanitize=all
tests_delivery_known_shares_LDFLAGS = $(AM_LDFLAGS) -Wc,-fno-sanitize=all
endif
