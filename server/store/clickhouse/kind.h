/* What like profiles share: their labels, and what each of their totals counts. Unlike a shape in
 * SQLite it holds all its text, so that it means the same to every collector.
 *
 * Packed: the fleet scale, the profile's labels, and then lists of the threads' and lanes' label
 * sets, the metrics, the cells and the reasons of losses. */
#ifndef FIELDPROF_CLICKHOUSE_KIND_H
#define FIELDPROF_CLICKHOUSE_KIND_H

#include "server/store/content.h"
#include "server/store/encoding.h"
#include "server/store/store.h"

struct kind_cell {
    const struct labels *labels;
    const struct metric *metric; /* NULL for a thread with no samples */
    /* Hashes of the metric and the fleet scale, with the rollup labels and with all labels. */
    uint64_t series;
    uint64_t detail;
};

/* Never changes, so threads may share it. */
struct kind {
    struct content_hash hash;
    GBytes *packed;
    double fleet_scale;
    struct labels labels; /* without install and run */
    struct labels *label_sets;
    struct metric *metrics;
    struct kind_cell *cells;
    const char **losses;
    size_t label_set_count;
    size_t metric_count;
    size_t cell_count;
    size_t loss_count;
};

/* Returns NULL for damaged bytes. */
struct kind *kind_unpack(const struct content_hash *hash, struct blob packed);
void kind_free(struct kind *kind);

typedef struct kind Kind;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Kind, kind_free)

/* One profile in terms of its kind. */
struct placement {
    uint32_t *thread_label_sets;
    uint32_t *cells;  /* for each column of each lane in turn */
    uint64_t *totals; /* by cell, then by loss */
};

struct kind *kind_of(const struct profile *profile, const struct secret *secret,
                     struct placement *placement);
void placement_clear(struct placement *placement);

/* A selection applied to the profiles of a kind from one install and run. */
struct choice {
    const struct selection *selection;
    uint64_t rejecting; /* a bit for each matcher that the profile's own labels fail */
};

/* Whether such profiles are selected, by selector and metric. */
bool choose_profile(struct choice *choice, const struct selection *selection,
                    const struct kind *kind, const char *install, const char *run);

/* Whether the selector takes a lane or thread of theirs, and whether a cell is selected. */
bool choose_labels(const struct choice *choice, const struct labels *labels);
bool choose_cell(const struct choice *choice, const struct kind_cell *cell);

/* Whether the selector looks at a label that kinds don't hold. */
bool selects_by_install_or_run(const struct selection *selection);

#endif
