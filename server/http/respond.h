/* Each of these sets an exchange's status and response. */
#ifndef FIELDPROF_HTTP_RESPOND_H
#define FIELDPROF_HTTP_RESPOND_H

#include "server/http/exchange.h"
#include "server/web/assets.h"

void respond_with_reply(struct exchange *exchange, const struct api_reply *reply);
void respond_with_error(struct exchange *exchange);
void respond_with_asset(struct exchange *exchange, const struct web_asset *asset);
void respond_with_text(struct exchange *exchange, const char *content_type, GBytes *text);

/* Whether the client takes gzip, and is far enough away for that to pay. */
bool respond_may_compress(const struct exchange *exchange);

#endif
