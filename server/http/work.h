/* Runs operations away from the event loop. */
#ifndef FIELDPROF_HTTP_WORK_H
#define FIELDPROF_HTTP_WORK_H

#include "server/http/exchange.h"

void work_open_pools(struct server *server);
/* Nothing may be under way. */
void work_close_pools(struct server *server);

/* Suspends the connection, to be resumed once the exchange has a response or an error. Failing
 * that, sets the error. */
bool work_start(struct exchange *exchange);

#endif
