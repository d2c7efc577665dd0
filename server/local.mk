# The fieldprof program. All but main() is an archive, which tests and benchmarks link too.
noinst_LIBRARIES += libserver.a
libserver_a_SOURCES = $(wire_sources)
server_libraries = libserver.a $(SERVER_LIBS) -lm

include server/profile/local.mk
include server/formats/local.mk
include server/symbols/local.mk
include server/store/local.mk
include server/query/local.mk
include server/analysis/local.mk
include server/api/local.mk
include server/http/local.mk
include server/cli/local.mk
include server/web/local.mk
