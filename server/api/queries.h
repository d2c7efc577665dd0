/* The operations of query_operations, a file for each kind of answer. */
#ifndef FIELDPROF_API_QUERIES_H
#define FIELDPROF_API_QUERIES_H

#include "server/api/reply.h"
#include "server/api/request.h"

/* Each sets reply->json. */
typedef bool answer(const struct question *question, const struct api_request *request,
                    struct api_reply *reply, GError **error);

answer answer_callstacks;
answer answer_functions;
answer answer_lines;
answer answer_flamegraph;
answer answer_profiles;
answer answer_profile;

#endif
