#include "client/delivery/reply.h"

#include <stdio.h>

#include "client/delivery/advice.h"

enum {
    STATUS_OK = 200,
    STATUS_BAD_REQUEST = 400,
    STATUS_TOO_LARGE = 413,
    STATUS_UNPROCESSABLE = 422,
};

/* A member that makes no sense is passed over, and no member can raise a ceiling. */
static void lower(const struct libraries *libraries, json_t *document, const char *name,
                  double *ceiling)
{
    double value;

    if (libraries->json_unpack(document, "{s:{s:F}}", "sampling", name, &value) == 0 &&
        value >= 0 && value < *ceiling)
        *ceiling = value;
}

static struct delivery_limits read_limits(const struct libraries *libraries, json_t *document)
{
    struct delivery_limits limits = ADVICE_NO_LIMITS;
    int paused = 0;

    lower(libraries, document, "hz", &limits.hz);
    lower(libraries, document, "duty", &limits.duty);
    lower(libraries, document, "fraction", &limits.fraction);
    libraries->json_unpack(document, "{s:{s:b}}", "sampling", "paused", &paused);
    limits.paused = paused || limits.hz == 0;
    return limits;
}

static bool accounts_for(const struct libraries *libraries, json_t *document, size_t profiles)
{
    json_int_t stored;
    json_int_t duplicates;

    return libraries->json_unpack(document, "{s:I,s:I}", "stored", &stored, "duplicates",
                                  &duplicates) == 0 &&
           stored >= 0 && duplicates >= 0 && (uint64_t)stored + (uint64_t)duplicates == profiles;
}

static void explain(struct reply *reply, long status, const char *error)
{
    snprintf(reply->why, sizeof reply->why, "HTTP %ld: %s", status,
             error ? error : "the reply is not a collector's");
    for (char *character = reply->why; *character; character++)
        if (*character < ' ' || *character > '~')
            *character = '?';
}

struct reply reply_judge(const struct libraries *libraries, long status, const char *body,
                         size_t size, size_t profiles_sent)
{
    struct reply reply = {.verdict =
                              status == STATUS_TOO_LARGE ? VERDICT_TOO_LARGE : VERDICT_LATER};
    json_t *document = libraries->json_loadb(body, size, 0, NULL);
    const char *error = NULL;

    if (document && status == STATUS_OK && accounts_for(libraries, document, profiles_sent)) {
        reply.verdict = VERDICT_STORED;
        reply.limits = read_limits(libraries, document);
    } else {
        if (document && libraries->json_unpack(document, "{s:s}", "error", &error) == 0 &&
            (status == STATUS_BAD_REQUEST || status == STATUS_TOO_LARGE ||
             status == STATUS_UNPROCESSABLE))
            reply.verdict = VERDICT_REFUSED;
        explain(&reply, status, error);
    }
    if (document)
        libraries->json_delete(document);
    return reply;
}
