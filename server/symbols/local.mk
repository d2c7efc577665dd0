libserver_a_SOURCES += \
	server/symbols/cursor.h \
	server/symbols/format.h \
	server/symbols/table.c server/symbols/table.h
