# Generated code ships in the tarball, which therefore builds without the protobuf compiler.
wire_sources = proto/fieldprof.pb-c.c proto/fieldprof.pb-c.h

BUILT_SOURCES += $(wire_sources)
MAINTAINERCLEANFILES += $(wire_sources)
EXTRA_DIST += proto/fieldprof.proto proto/wire.h proto/code_id.h

%.pb-c.c %.pb-c.h: %.proto
	$(AM_V_GEN)$(PROTOC_C) --proto_path=$(if $(filter $*.proto,$<),.,$(srcdir)) --c_out=. $<
