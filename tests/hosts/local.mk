# Difficult hosts, and what leaves them. The sanitizers' runtimes can't live with such hosts, which
# exhaust memory, switch stacks and handle their own faults, nor behind a preloaded library.
if !SANITIZED
check_PROGRAMS += $(host_tests) $(host_programs)
check_LTLIBRARIES += $(host_plugins)
TESTS += $(host_tests)
endif

host_tests = tests/hosts/test_hosts tests/hosts/test_privacy
tests_hosts_test_hosts_SOURCES = tests/hosts/test_hosts.c tests/hosts/watchdog.c \
	tests/hosts/watchdog.h
tests_hosts_test_hosts_LDADD = $(test_libraries) -lseccomp
tests_hosts_test_privacy_SOURCES = tests/hosts/test_privacy.c tests/hosts/wiretap.c \
	tests/hosts/wiretap.h
tests_hosts_test_privacy_LDADD = $(test_libraries)
EXTRA_DIST += tests/hosts/programs/secrets.js

host_programs = tests/hosts/host tests/hosts/host-linked tests/hosts/host-cxx \
	tests/hosts/host-cxx-linked
host_frame = tests/hosts/programs/host.h tests/hosts/programs/main.c tests/hosts/programs/tools.c
host_destructors = tests/hosts/programs/destructors.cc tests/hosts/programs/destructors.h
# Bound at the start, because binding needs more stack than some hosts have.
host_flags = $(AM_LDFLAGS) -no-install -export-dynamic -pthread -Wl,-z,now

tests_hosts_host_SOURCES = $(host_frame) tests/hosts/programs/descriptors.c \
	tests/hosts/programs/environment.c tests/hosts/programs/limits.c \
	tests/hosts/programs/loader.c tests/hosts/programs/processes.c tests/hosts/programs/signals.c \
	tests/hosts/programs/secrets.c tests/hosts/programs/secrets.h \
	tests/hosts/programs/stacks.c tests/hosts/programs/threads.c tests/hosts/programs/trampolines.S \
	tests/hosts/programs/trampolines.h tests/hosts/programs/unwinding.c tests/hosts/programs/waits.c
tests_hosts_host_LDFLAGS = $(host_flags)
tests_hosts_host_LDADD = -lseccomp -lm

tests_hosts_host_linked_SOURCES = $(tests_hosts_host_SOURCES) tests/hosts/programs/calls.c \
	tests/hosts/programs/linked.c
tests_hosts_host_linked_LDFLAGS = $(host_flags)
tests_hosts_host_linked_LDADD = libfieldprof.la $(tests_hosts_host_LDADD)

tests_hosts_host_cxx_SOURCES = $(host_frame) $(host_destructors) tests/hosts/programs/cxx.c
tests_hosts_host_cxx_LDFLAGS = $(host_flags)

tests_hosts_host_cxx_linked_SOURCES = $(tests_hosts_host_cxx_SOURCES) tests/hosts/programs/linked.c
tests_hosts_host_cxx_linked_LDFLAGS = $(host_flags)
tests_hosts_host_cxx_linked_LDADD = libfieldprof.la

host_plugins = tests/hosts/plugins/first.la tests/hosts/plugins/other.la tests/hosts/plugins/cxx.la \
	tests/hosts/plugins/static_tls.la tests/hosts/plugins/hung_resolver.la
# Without -rpath, libtool makes no shared library.
host_plugin_flags = -module -avoid-version -shared -rpath $(libdir)

tests_hosts_plugins_first_la_SOURCES = tests/hosts/plugins/twin.c
tests_hosts_plugins_first_la_LDFLAGS = $(host_plugin_flags)
tests_hosts_plugins_other_la_SOURCES = tests/hosts/plugins/twin.c
tests_hosts_plugins_other_la_CPPFLAGS = $(AM_CPPFLAGS) -DFUNCTION=in_other -DFRAME_SIZE=80
tests_hosts_plugins_other_la_LDFLAGS = $(host_plugin_flags)
tests_hosts_plugins_cxx_la_SOURCES = $(host_destructors)
tests_hosts_plugins_cxx_la_CPPFLAGS = $(AM_CPPFLAGS)
tests_hosts_plugins_cxx_la_LDFLAGS = $(host_plugin_flags)
tests_hosts_plugins_static_tls_la_SOURCES = tests/hosts/plugins/static_tls.c
tests_hosts_plugins_static_tls_la_LDFLAGS = $(host_plugin_flags)
tests_hosts_plugins_hung_resolver_la_SOURCES = tests/hosts/plugins/hung_resolver.c
tests_hosts_plugins_hung_resolver_la_LDFLAGS = $(host_plugin_flags)

phony_targets += hosts
hosts: $(host_programs) $(host_plugins)
