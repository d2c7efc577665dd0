/* The label sets, metrics and shapes that one reading has needed, each loaded once. A row that
 * can't be read fails the database, and comes back empty. */
#ifndef FIELDPROF_STORE_CATALOG_H
#define FIELDPROF_STORE_CATALOG_H

#include "server/store/database.h"
#include "server/store/store.h"

/* With one bit for each of the catalog's matchers. */
struct known_labels {
    struct labels labels;
    uint32_t row;
    uint64_t present; /* the set has the matcher's label */
    uint64_t passing; /* the matcher accepts its value, or its absence */
};

struct known_metric {
    struct metric metric;
    uint32_t row;
    bool selected;
};

struct known_cell {
    const struct known_labels *labels;
    const struct known_metric *metric; /* NULL for a thread with no samples */
};

struct known_shape {
    double fleet_scale;
    const struct known_metric **metrics;
    size_t metric_count;
    struct known_cell *cells;
    size_t cell_count;
    GPtrArray *losses; /* their reasons */
};

struct catalog {
    struct database *database;
    const struct selection *selection; /* or NULL */
    GHashTable *label_sets;
    GHashTable *metrics;
    GHashTable *shapes;
    size_t cell_count;
};

void catalog_init(struct catalog *catalog, struct database *database,
                  const struct selection *selection);
void catalog_clear(struct catalog *catalog);

typedef struct catalog Catalog;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Catalog, catalog_clear)

/* What these return lasts until catalog_trim(). */
const struct known_labels *catalog_labels(struct catalog *catalog, uint32_t row);
const struct known_metric *catalog_metric(struct catalog *catalog, uint32_t row);
const struct known_shape *catalog_shape(struct catalog *catalog, uint32_t row);

/* Empties the catalog if it has grown large. */
void catalog_trim(struct catalog *catalog);

#endif
