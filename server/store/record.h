/* The blobs of one stored profile. Numbers are varints, and each list starts with its length.
 *
 * directory  period, probability, whole_run, clock id and start; the threads (id, label set);
 *            the lanes (thread, timed, rows, and for each column its shape's cell and its total)
 * samples    for each lane its stacks (see stack_list.h), then its columns
 * times      for each timed lane a column of steps from row to row, in ticks; compressed
 * markers    see marker_record.h */
#ifndef FIELDPROF_STORE_RECORD_H
#define FIELDPROF_STORE_RECORD_H

#include "server/store/encoding.h"
#include "server/store/shape.h"
#include "server/store/stack_list.h"
#include "server/store/store.h"
#include "server/store/vector.h"

#define TICK_NS (100 * NS_PER_US)

void record_put_directory(GString *bytes, const struct profile *profile,
                          const struct profile_shape *shape);

/* `rows` holds the row of each segment. */
void record_put_samples(GString *bytes, const struct profile_content *content,
                        const uint32_t *rows);

/* Before compression. */
void record_put_times(GString *bytes, const struct profile *profile);

struct directory_thread {
    uint32_t id;
    uint32_t label_set;
};

struct directory_column {
    uint32_t cell;
    int64_t total;
};

struct directory_lane {
    uint32_t thread;
    bool timed;
    size_t count;
    uint32_t first_column;
    uint32_t column_count; /* at least 1 */
};

/* Starts as all zeros, and can be read into again and again. */
struct directory {
    int64_t period_ns;
    double probability;
    bool whole_run;
    uint64_t clock_id;
    int64_t start_clock_ns;
    GArray *threads;
    GArray *lanes;
    GArray *columns;
};

/* Reads only what comes before the threads. Returns the rest. */
struct cursor directory_read_start(struct directory *directory, struct blob blob);

/* Copies that part to the profile. */
void directory_describe(const struct directory *directory, struct profile *profile);

/* Returns false for a damaged blob. */
bool directory_read(struct directory *directory, struct blob blob, size_t cell_count);
void directory_clear(struct directory *directory);

typedef struct directory Directory;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Directory, directory_clear)

static inline const struct directory_column *directory_columns(const struct directory *directory,
                                                               const struct directory_lane *lane)
{
    return &g_array_index(directory->columns, struct directory_column, lane->first_column);
}

enum body_column {
    BODY_SAMPLES = 1,
    BODY_TIMES,
    BODY_MARKERS,
};

/* A profile's row of profile_bodies with at least these parts, or NULL if it is missing. */
sqlite3_stmt *record_seek_body(struct database *database, int64_t id, unsigned parts);

/* Reads one column of a lane with these stacks, and appends both to the vector. */
void record_take_values(struct cursor *samples, const uint32_t *stacks, size_t count,
                        struct vector *vector);

/* Reads one lane's times, or with NULL skips them. */
void record_take_times(struct cursor *times, int64_t *times_ns, size_t count);

#endif
