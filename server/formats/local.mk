libserver_a_SOURCES += \
	server/api/upload.c server/api/upload.h \
	server/formats/arena.c server/formats/arena.h \
	server/formats/compression.c server/formats/compression.h \
	server/formats/folded_read.c \
	server/formats/import.c server/formats/import.h \
	server/formats/input.c server/formats/input.h \
	server/formats/readers.h \
	server/formats/text.c server/formats/text.h \
	server/formats/wire_names.c server/formats/wire_names.h \
	server/formats/wire_read.c server/formats/wire_read.h \
	server/formats/wire_read_markers.c
