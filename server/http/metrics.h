/* Counts of requests, for /metrics and for the log. Any thread. */
#ifndef FIELDPROF_HTTP_METRICS_H
#define FIELDPROF_HTTP_METRICS_H

#include "server/api/api.h"

struct metrics;

struct metrics *metrics_new(void);
void metrics_free(struct metrics *metrics);

/* The operation is NULL for anything else. */
void metrics_count_request(struct metrics *metrics, const struct operation *operation,
                           unsigned status, int64_t duration_us);
void metrics_count_upload(struct metrics *metrics, const struct add_counts *counts, size_t bytes);

/* Whether the log has room for another line about a request with this status. It has for a few of
 * each status between summaries, so that a flood fills no disk and hides no other trouble. */
bool metrics_may_log(struct metrics *metrics, unsigned status);

/* Logs what happened since the last summary, if anything did. */
void metrics_log_summary(struct metrics *metrics);

/* In Prometheus's text format. */
void metrics_append(struct metrics *metrics, GString *text);
void metrics_describe(GString *text, const char *name, const char *type, const char *help);
void metrics_append_value(GString *text, const char *name, const char *type, const char *help,
                          uint64_t value);

#endif
