# The example product, in two versions. They run from the build tree, as scripts/demo does.
editor_sources = examples/editor/editor.h examples/editor/frames.c examples/editor/main.c \
	examples/editor/startup.c examples/editor/text.c

noinst_PROGRAMS += examples/editor-1.0 examples/editor-1.1

examples_editor_1_0_SOURCES = $(editor_sources)
examples_editor_1_0_CPPFLAGS = -I$(top_srcdir)/client -DEDITOR_VERSION='"1.0"'
examples_editor_1_0_LDADD = libfieldprof.la
examples_editor_1_0_LDFLAGS = -no-install

examples_editor_1_1_SOURCES = $(editor_sources)
examples_editor_1_1_CPPFLAGS = -I$(top_srcdir)/client -DEDITOR_VERSION='"1.1"'
examples_editor_1_1_LDADD = libfieldprof.la
examples_editor_1_1_LDFLAGS = -no-install
