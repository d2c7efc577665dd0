# One non-recursive build. Each folder's local.mk adds its own files to these lists.
ACLOCAL_AMFLAGS = -I m4

AM_CPPFLAGS = -D_GNU_SOURCE -I$(top_builddir) -I$(top_srcdir) $(REPORTER_HEADERS_CFLAGS) \
	$(PROTOBUF_C_CFLAGS) $(patsubst -I%,-isystem %,$(SERVER_CFLAGS)) $(CHECK_CFLAGS)
AM_CFLAGS = -std=gnu11 -pthread $(WARNING_FLAGS) $(SANITIZER_FLAGS)
AM_LDFLAGS = -Wl,--as-needed

bin_PROGRAMS =
noinst_PROGRAMS =
check_PROGRAMS =
EXTRA_PROGRAMS =
lib_LTLIBRARIES =
noinst_LTLIBRARIES =
check_LTLIBRARIES =
noinst_LIBRARIES =
check_LIBRARIES =
TESTS =
phony_targets = print-lint-flags
BUILT_SOURCES =
CLEANFILES = $(EXTRA_PROGRAMS)
MAINTAINERCLEANFILES =
fetched_folders =
EXTRA_DIST = README.md CHANGELOG.md LICENSE docs scripts

include proto/local.mk
include client/local.mk
include client/install/local.mk
include examples/local.mk
if SERVER
include server/local.mk
endif
if TESTABLE
include tests/local.mk
include bench/local.mk
endif

distclean-local:
	rm -rf $(fetched_folders)

# A tarball made from a checkout has every tracked file, so tests' data needs no second list.
dist-hook:
	if test -e $(srcdir)/.git; then \
		git -C $(srcdir) ls-files -z -- ':!.ci' ':!*.gitignore' | \
			tar -c -C $(srcdir) --null -T - | tar -x -C $(distdir) --skip-old-files; \
	fi

.PHONY: $(phony_targets)
print-lint-flags:
	@echo -isystem $(abs_top_builddir) -I$(abs_top_srcdir) -I$(abs_top_srcdir)/client \
		$(filter-out -I$(top_builddir) -I$(top_srcdir),$(AM_CPPFLAGS)) -std=gnu11 $(WARNING_FLAGS)
