# What other projects' builds need: the static library, and the files for pkg-config and CMake.

# One object, with the hidden names made local, so that none can clash with the host's.
archivedir = $(libdir)
archive_DATA = libfieldprof.a
libfieldprof.a: libreporter.la
	$(AM_V_GEN)$(CC) -r -nostdlib -Wl,--whole-archive .libs/libreporter.a -o libfieldprof.o
	$(AM_V_at)$(OBJCOPY) --localize-hidden libfieldprof.o
	$(AM_V_at)rm -f $@ && $(AR) crs $@ libfieldprof.o

cmakedir = $(libdir)/cmake/fieldprof
cmake_DATA = client/install/fieldprof-config.cmake client/install/fieldprof-config-version.cmake
pkgconfig_DATA = client/install/fieldprof.pc
$(cmake_DATA) $(pkgconfig_DATA): %: %.in Makefile
	$(AM_V_GEN)$(MKDIR_P) $(@D) && sed -e 's|@version[@]|$(VERSION)|' \
		-e 's|@prefix[@]|$(prefix)|' -e 's|@libdir[@]|$(libdir)|' \
		-e 's|@includedir[@]|$(includedir)|' -e 's|@protobuf_c_libs[@]|$(strip $(PROTOBUF_C_LIBS))|' \
		-e "s|@libdir_to_includedir[@]|$$(realpath -ms --relative-to='$(libdir)' '$(includedir)')|" \
		$< >$@

EXTRA_DIST += $(addsuffix .in,$(cmake_DATA) $(pkgconfig_DATA))
CLEANFILES += $(archive_DATA) $(cmake_DATA) $(pkgconfig_DATA)
