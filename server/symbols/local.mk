libserver_a_SOURCES += \
	server/query/missing.c server/query/missing.h \
	server/symbols/builder.c server/symbols/builder.h \
	server/symbols/convert.c server/symbols/convert.h \
	server/symbols/cursor.h \
	server/symbols/debuginfod.c server/symbols/debuginfod.h \
	server/symbols/dwarf_lines.c server/symbols/dwarf_lines.h \
	server/symbols/dwarf_names.c server/symbols/dwarf_names.h \
	server/symbols/dwarf_reader.c server/symbols/dwarf_reader.h \
	server/symbols/dwarf_scopes.c server/symbols/dwarf_scopes.h \
	server/symbols/dwarf_sections.c server/symbols/dwarf_sections.h \
	server/symbols/dwarf_split.c server/symbols/dwarf_split.h \
	server/symbols/elf_file.c server/symbols/elf_file.h \
	server/symbols/elf_symbols.c server/symbols/elf_symbols.h \
	server/symbols/format.h \
	server/symbols/isolate.c server/symbols/isolate.h \
	server/symbols/names.c server/symbols/names.h \
	server/symbols/sources.c server/symbols/sources.h \
	server/symbols/spans.c server/symbols/spans.h \
	server/symbols/table.c server/symbols/table.h \
	server/symbols/workers.c server/symbols/workers.h
