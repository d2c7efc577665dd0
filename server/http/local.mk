libserver_a_SOURCES += \
	server/api/json_text.c server/api/json_text.h \
	server/api/openapi.c server/api/openapi.h \
	server/api/size_text.c server/api/size_text.h \
	server/api/token.c server/api/token.h \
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
