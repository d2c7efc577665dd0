/* What a selection holds, and which metric a query of it means. */
#ifndef FIELDPROF_QUERY_OVERVIEW_H
#define FIELDPROF_QUERY_OVERVIEW_H

#include "server/query/counter.h"
#include "server/store/store.h"

struct metric_overview {
    char *name; /* as a query asks for it: `name:unit` where the name has several units */
    char *unit;
    bool gauge;
    int64_t profiles; /* that measured it */
    int64_t total;    /* for a gauge, the mean over those profiles */
    GArray *triggers; /* struct named_count: the total for each trigger */
};

struct overview {
    int64_t profiles;
    GPtrArray *metrics; /* struct metric_overview, by name */
    GArray *losses;     /* struct named_count */
    /* The metric asked for, else cpu, else samples, else the first. One that nothing selected
     * measured has zeros. Never NULL. */
    const struct metric_overview *metric;
    struct metric_overview unmeasured; /* private */
};

/* Covers every metric, whatever the selection asks for. Fails for an ambiguous metric, and for an
 * unknown one: neither built in nor in any selected profile. */
struct overview *query_overview(struct snapshot *snapshot, const struct selection *selection,
                                GError **error);
void overview_free(struct overview *overview);

typedef struct overview Overview;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Overview, overview_free)

/* The number of selected profiles. */
bool query_count(struct snapshot *snapshot, const struct selection *selection, size_t *count,
                 GError **error);

#endif
