libserver_a_SOURCES += \
	server/http/address.c server/http/address.h \
	server/http/body.c server/http/body.h \
	server/http/exchange.c server/http/exchange.h \
	server/http/gate.c server/http/gate.h \
	server/http/keyring.c server/http/keyring.h \
	server/http/local_socket.c server/http/local_socket.h \
	server/http/metrics.c server/http/metrics.h \
	server/http/pages.c server/http/pages.h \
	server/http/pool.c server/http/pool.h \
	server/http/respond.c server/http/respond.h \
	server/http/server.c server/http/server.h \
	server/http/watch.c server/http/watch.h \
	server/http/work.c server/http/work.h

systemdunitdir = $(prefix)/lib/systemd/system
systemdunit_DATA = server/http/fieldprof.service
EXTRA_DIST += server/http/fieldprof.service.in
CLEANFILES += server/http/fieldprof.service
server/http/fieldprof.service: server/http/fieldprof.service.in Makefile
	$(AM_V_GEN)$(MKDIR_P) $(@D) && sed 's|@bindir[@]|$(bindir)|' $< >$@
