/* The operations on users' SQL. */
#ifndef FIELDPROF_API_SQL_H
#define FIELDPROF_API_SQL_H

#include "server/api/api.h"

extern const struct parameter sql_parameters[];

/* Each is an operation's `run`. */
bool answer_sql(struct store *store, const struct api_request *request, struct api_reply *reply,
                GError **error);
bool describe_sql_schema(struct store *store, const struct api_request *request,
                         struct api_reply *reply, GError **error);

#endif
