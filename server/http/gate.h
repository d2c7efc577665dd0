/* Who may ask what. */
#ifndef FIELDPROF_HTTP_GATE_H
#define FIELDPROF_HTTP_GATE_H

#include "server/http/exchange.h"

/* Whether a proxy says that it passed the request on. */
bool gate_was_forwarded(const struct exchange *exchange);

/* With no tokens, refuses whatever might not be from this machine's own user: another address, a
 * proxy, or a web page in that user's browser. */
bool gate_check_origin(const struct exchange *exchange, GError **error);

/* Sets the exchange's token and caller, and checks that they have one of the roles. */
bool gate_authorize(struct exchange *exchange, enum role roles, GError **error);

#endif
