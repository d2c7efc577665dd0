/* Reads the parameters that many operations share. */
#ifndef FIELDPROF_API_REQUEST_H
#define FIELDPROF_API_REQUEST_H

#include "server/api/api.h"
#include "server/query/sum.h"

/* q, metric, from, until, profile, marker, scale */
extern const struct parameter selection_parameters[];
/* hide, hide_modules, focus, by, invert */
extern const struct parameter reshaping_parameters[];
/* limit */
extern const struct parameter limit_parameters[];

/* NULL for a parameter that is missing or empty. */
const char *request_text(const struct api_request *request, const char *name);

/* Refuses a parameter that is there but empty, as an unset shell variable leaves it. For those
 * whose absence would do harm. */
bool request_check_filled(const struct api_request *request, const char *name, GError **error);

/* Each leaves `value` alone for a parameter that is missing or empty. A switch that is there
 * without a value is on. */
bool request_switch(const struct api_request *request, const char *name, bool *value,
                    GError **error);
bool request_count(const struct api_request *request, const char *name, size_t *value,
                   GError **error);
bool request_number(const struct api_request *request, const char *name, double *value,
                    GError **error);
bool request_time(const struct api_request *request, const char *name, int64_t *unix_ns,
                  GError **error);
bool request_flow(const struct api_request *request, const char *name, uint64_t *flow,
                  GError **error);

/* The same for 4096, 512M, 1.5GB or 2GiB; all units are powers of 1024. */
bool request_size(const struct api_request *request, const char *name, size_t *bytes,
                  GError **error);

/* The same for one of `choices`, which end with NULL. */
bool request_choice(const struct api_request *request, const char *name, const char *const *choices,
                    int *choice, GError **error);

/* Sets both ends of the selection's range from the parameters of these names. */
bool request_range(const struct api_request *request, const char *from, const char *until,
                   struct selection *selection, GError **error);

/* `limit`, with 0 turned into SIZE_MAX. */
bool request_limit(const struct api_request *request, size_t *limit, GError **error);

/* What the shared parameters ask, and the snapshot to ask it of. Points into the request. */
struct question {
    struct snapshot *snapshot;
    struct selection selection;
    struct reshaping reshaping;
    struct selector *selector;
    struct profile_id profile;
};

struct question *question_new(struct store *store, const struct api_request *request,
                              GError **error);
void question_free(struct question *question);

typedef struct question Question;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Question, question_free)

/* query_sum() of the question. */
struct sum *question_sum(const struct question *question, GError **error);

#endif
