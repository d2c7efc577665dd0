libserver_a_SOURCES += \
	server/formats/arena.c server/formats/arena.h \
	server/formats/compression.c server/formats/compression.h \
	server/formats/cpuprofile.h \
	server/formats/cpuprofile_parse.c \
	server/formats/cpuprofile_read.c \
	server/formats/cpuprofile_write.c \
	server/formats/export.c server/formats/export.h \
	server/formats/extract.c server/formats/extract.h \
	server/formats/firefox_write.c server/formats/firefox_write.h \
	server/formats/firefox_write_markers.c \
	server/formats/folded_read.c \
	server/formats/folded_write.c \
	server/formats/gperftools_read.c server/formats/gperftools_read.h \
	server/formats/import.c server/formats/import.h \
	server/formats/input.c server/formats/input.h \
	server/formats/json_out.c server/formats/json_out.h \
	server/formats/json_walk.c server/formats/json_walk.h \
	server/formats/perf_lines.c server/formats/perf_lines.h \
	server/formats/perf_read.c \
	server/formats/pprof.h \
	server/formats/pprof_read.c \
	server/formats/pprof_tables.c server/formats/pprof_tables.h \
	server/formats/pprof_write.c \
	server/formats/protobuf.c server/formats/protobuf.h \
	server/formats/readers.h \
	server/formats/speedscope_read.c \
	server/formats/speedscope_write.c \
	server/formats/svg_write.c \
	server/formats/text.c server/formats/text.h \
	server/formats/units.c server/formats/units.h \
	server/formats/wire_names.c server/formats/wire_names.h \
	server/formats/wire_read.c server/formats/wire_read.h \
	server/formats/wire_read_markers.c \
	server/formats/wire_write.c server/formats/wire_write.h \
	server/formats/wire_write_markers.c \
	server/formats/writers.h
