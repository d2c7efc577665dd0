/* A real collector for a test. Each function fails the test if it can't do its job. */
#ifndef FIELDPROF_TESTS_COLLECTOR_H
#define FIELDPROF_TESTS_COLLECTOR_H

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>

struct collector {
    GPid pid;  /* 0 once it has ended */
    char *url; /* as in "http://127.0.0.1:41234" */
    unsigned port;
    const char *token; /* set it to have requests carry one */
};

/* Runs `fieldprof serve --listen 127.0.0.1:0 OPTIONS`, split as by a shell, and waits until it
 * listens. So it uses fieldprof.db in the working directory, and a later --listen wins. Its log is
 * appended to collector.log. It dies with the thread that started it. */
struct collector *collector_start(const char *options);

/* Sends the signal and waits for the end. Returns the exit code, or 128 plus the signal. */
int collector_end(struct collector *collector, int signal_number);

/* Ends a running collector with SIGTERM, which must give exit code 0, and frees it. */
void collector_stop(struct collector *collector);

typedef struct collector Collector;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Collector, collector_stop)

struct response {
    long status; /* 0 if no reply came */
    GString *headers;
    GString *body;
    json_t *json; /* NULL unless the body is JSON */
};

typedef struct response Response;
void response_free(struct response *response);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Response, response_free)

/* The path is under /api/v1/ unless it starts with a slash. Characters that a URL can't hold, such
 * as spaces and quotes, are escaped for you; & + % and # are not. `headers` is NULL, or lines
 * parted by "\n". The body may be NULL. Any thread. */
struct response *collector_request(const struct collector *collector, const char *method,
                                   const char *path, const char *headers, const void *body,
                                   size_t size);

/* Each needs status 200, and returns JSON that the caller owns. */
json_t *collector_get(const struct collector *collector, const char *format, ...)
    G_GNUC_PRINTF(2, 3);
json_t *collector_post(const struct collector *collector, const char *path, const void *body,
                       size_t size);

#endif
