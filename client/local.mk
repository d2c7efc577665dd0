# The reporter. Each folder's list appends to reporter_sources.
reporter_sources = \
	client/base/array.c client/base/array.h \
	client/base/built_in_labels.h \
	client/base/clock.h \
	client/base/file.h \
	client/base/futex.h \
	client/base/map.c client/base/map.h \
	client/base/random.c client/base/random.h \
	client/base/variable.c client/base/variable.h \
	client/base/wakeup.c client/base/wakeup.h \
	client/own_library.c client/own_library.h \
	client/own_thread.c client/own_thread.h \
	client/profile/accounting.c client/profile/accounting.h \
	client/profile/aliases.c client/profile/aliases.h \
	client/profile/code_name.c \
	client/profile/encode.c client/profile/encode.h \
	client/profile/generated_code.c client/profile/generated_code.h \
	client/profile/labels.c client/profile/labels.h \
	client/profile/module_identity.c client/profile/module_identity.h \
	client/profile/perf_map.c client/profile/perf_map.h \
	client/profile/strings.c client/profile/strings.h \
	client/profile/tables.c client/profile/tables.h \
	client/profile/window.c client/profile/window.h \
	client/reporter/api.c \
	client/reporter/config.c client/reporter/config.h \
	client/reporter/control.c client/reporter/control.h \
	client/reporter/lifetime.c client/reporter/lifetime.h \
	client/reporter/origin.c client/reporter/origin.h \
	client/reporter/plan.c client/reporter/plan.h \
	client/reporter/reporter.c client/reporter/reporter.h \
	client/reporter/run_notes.c client/reporter/run_notes.h \
	client/reporter/schedule.c client/reporter/schedule.h \
	client/reporter/windows.c client/reporter/windows.h \
	client/reporter/wishes.h \
	client/sampler/discovery.c client/sampler/discovery.h \
	client/sampler/fast_rate.c client/sampler/fast_rate.h \
	client/sampler/imports.c client/sampler/imports.h \
	client/sampler/pace.c client/sampler/pace.h \
	client/sampler/perf_ring.c client/sampler/perf_ring.h \
	client/sampler/ring.c client/sampler/ring.h \
	client/sampler/sampler.c client/sampler/sampler.h \
	client/sampler/signal_stack.c client/sampler/signal_stack.h \
	client/sampler/threads.c client/sampler/threads.h \
	client/sampler/wait_kind.c client/sampler/wait_kind.h \
	client/sampler/waits.c client/sampler/waits.h

# These read the host's stacks, or run in its signal handler, where no sanitizer can follow.
walker_sources = \
	client/sampler/handler.c client/sampler/handler.h \
	client/sampler/handler_install.c \
	client/unwind/copier.c client/unwind/copier.h \
	client/unwind/cursor.h \
	client/unwind/eh_frame.c client/unwind/eh_frame.h \
	client/unwind/elf_image.c client/unwind/elf_image.h \
	client/unwind/fallback.c client/unwind/fallback.h \
	client/unwind/frame_program.c \
	client/unwind/inside.c client/unwind/inside.h \
	client/unwind/loader_gate.c client/unwind/loader_gate.h \
	client/unwind/machine.h \
	client/unwind/machine_aarch64.c \
	client/unwind/machine_x86_64.c \
	client/unwind/modules.c client/unwind/modules.h \
	client/unwind/outside.c client/unwind/outside.h \
	client/unwind/reader.c client/unwind/reader.h \
	client/unwind/rule.h \
	client/unwind/stack.h \
	client/unwind/walk.c client/unwind/walk.h

include client/delivery/local.mk
include client/markers/local.mk

include_HEADERS = client/fieldprof.h client/fieldprof-markers.h
EXTRA_DIST += client/libfieldprof.map client/libfieldprof-preload.map

# The signal handler must meet neither lazy binding nor lazily allocated thread-local storage.
reporter_cflags = $(AM_CFLAGS) -fvisibility=hidden -ftls-model=initial-exec -fno-plt \
	-fasynchronous-unwind-tables
reporter_ldflags = $(AM_LDFLAGS) -shared -Wl,-z,now,-z,nodelete \
	-Wl,--version-script=$(srcdir)/client/libfieldprof.map
unsanitized_cflags = $(reporter_cflags) -fno-sanitize=all

noinst_LTLIBRARIES += libwalker.la libreporter.la
libwalker_la_SOURCES = $(walker_sources)
libwalker_la_CFLAGS = $(unsanitized_cflags)
libreporter_la_SOURCES = $(reporter_sources) $(wire_sources)
libreporter_la_LIBADD = libwalker.la
# ThreadSanitizer can't model threads that end without glibc, or a signal that it never installed.
if THREAD_SANITIZED
libreporter_la_CFLAGS = $(unsanitized_cflags)
else
libreporter_la_CFLAGS = $(reporter_cflags)
endif

lib_LTLIBRARIES += libfieldprof.la libfieldprof-preload.la
libfieldprof_la_SOURCES =
libfieldprof_la_LIBADD = libreporter.la $(PROTOBUF_C_LIBS)
libfieldprof_la_LDFLAGS = $(reporter_ldflags) -version-info 0:0:0
EXTRA_libfieldprof_la_DEPENDENCIES = client/libfieldprof.map

# It goes into programs that have no sanitizer's runtime.
libfieldprof_preload_la_SOURCES = client/reporter/preload.c
libfieldprof_preload_la_CFLAGS = $(unsanitized_cflags)
libfieldprof_preload_la_LDFLAGS = $(reporter_ldflags) -avoid-version \
	-Wl,--version-script=$(srcdir)/client/libfieldprof-preload.map
EXTRA_libfieldprof_preload_la_DEPENDENCIES = client/libfieldprof.map client/libfieldprof-preload.map
if SANITIZED
libfieldprof_preload_la_SOURCES += $(reporter_sources) $(wire_sources)
libfieldprof_preload_la_LIBADD = libwalker.la $(PROTOBUF_C_LIBS)
# Libtool passes -fsanitize on to the linker, but drops the plain -fno-sanitize.
libfieldprof_preload_la_LDFLAGS += -Wc,-fno-sanitize=all
else
libfieldprof_preload_la_LIBADD = libreporter.la $(PROTOBUF_C_LIBS)
endif
