# The dashboard: unit tests, and journeys in Chromium over real runs of a small product.
# What they test runs in the browser, where a sanitizer sees nothing.
if !SANITIZED
check_PROGRAMS += tests/web/product
tests_web_product_SOURCES = tests/web/product.c
tests_web_product_LDADD = libfieldprof.la
tests_web_product_LDFLAGS = -no-install
TESTS += tests/web/run
endif

EXTRA_DIST += tests/web/run tests/web/compile tests/web/harness.ts tests/web/journeys.ts \
	tests/web/page.ts tests/web/units.ts
