# The spool, the upload and `fieldprof run`.
delivery_test_sources = tests/delivery/mock.c tests/delivery/mock.h
tests_delivery_spool_SOURCES = tests/delivery/spool.c $(delivery_test_sources)
tests_delivery_spool_LDADD = libdelivery.a $(test_libraries)
tests_delivery_upload_SOURCES = tests/delivery/upload.c $(delivery_test_sources)
tests_delivery_upload_LDADD = libdelivery.a $(test_libraries)
EXTRA_DIST += tests/delivery/fuzz_channel.c tests/delivery/fuzz_reply.c \
	tests/delivery/fuzz_spool.c tests/delivery/seeds

# ThreadSanitizer is for the collector: it can't see how the reporter's threads and a mock's meet.
if !THREAD_SANITIZED
delivery_tests = tests/delivery/spool tests/delivery/upload tests/delivery/run
check_PROGRAMS += $(delivery_tests) tests/delivery/known_shares
TESTS += $(delivery_tests)
tests_delivery_run_LDADD = $(test_libraries)
tests_delivery_known_shares_CFLAGS = $(AM_CFLAGS) -fno-sanitize=all
tests_delivery_known_shares_LDFLAGS = $(AM_LDFLAGS) -Wc,-fno-sanitize=all
endif
