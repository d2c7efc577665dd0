/* What is not an operation: the dashboard, /healthz and /metrics. */
#ifndef FIELDPROF_HTTP_PAGES_H
#define FIELDPROF_HTTP_PAGES_H

#include "server/http/exchange.h"

/* Answers anyone, since it tells nothing. */
#define HEALTH_PATH "/healthz"

bool is_page(const char *path);

/* Sets the exchange's response, unless it fails. Quick enough for the event loop. */
bool serve_page(struct exchange *exchange, GError **error);

#endif
