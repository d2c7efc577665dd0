/* Where profiles are kept. Any thread may call these; a snapshot belongs to one at a time. */
#ifndef FIELDPROF_STORE_STORE_H
#define FIELDPROF_STORE_STORE_H

#include "server/profile/error.h"
#include "server/profile/profile.h"
#include "server/profile/selector.h"

#define DEFAULT_MEMORY_BUDGET ((size_t)512 << 20)

/* The label in which the collector records the key that a profile was uploaded with. */
#define LABEL_UPLOAD_KEY "upload_key"

struct store_options {
    const char *path;
    /* Needs an existing file, takes no lock and starts no thread. Otherwise a missing file is
     * created, and opening fails with ERROR_UNAVAILABLE while another process writes to it. */
    bool read_only;
    bool keep_warm;       /* for a collector: load stacks ahead of the first query */
    size_t memory_budget; /* 0 for the default */
    /* Remove profiles older than this, and the oldest while they take more room. 0 keeps all. */
    int64_t retain_ns;
    size_t retain_bytes;
    /* NULL, or the URLs of ClickHouse's servers and then NULL. The file then only holds profiles
     * until they are shipped there. It remembers the servers, so they are needed only once. */
    const char *const *clickhouse;
    const char *clickhouse_cluster; /* NULL for a single server */
    /* Otherwise a read-only opening first ships what waits in a file that nobody is writing. */
    bool leave_unshipped;
};

struct store;

struct store *store_open(const struct store_options *options, GError **error);

/* Brings rollups and the SQL views up to date first. No other call may be under way. */
void store_close(struct store *store);

typedef struct store Store;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Store, store_close)

const char *store_path(const struct store *store);

/* Returns once the SQL views hold all that was acknowledged. Does nothing when read-only. */
bool store_refresh_views(struct store *store, GError **error);

struct add_counts {
    size_t stored;
    size_t duplicates;
};

/* Validates the profiles, and stores all or none, returning once they are durable. Concurrent
 * calls share a commit. A profile with no id gets a random one, and one with no time gets the
 * present. `series_quota` is how many new combinations of rollup labels their LABEL_UPLOAD_KEY may
 * bring in a day before its profiles bypass the rollups; 0 sets no limit. */
bool store_add(struct store *store, struct profile *const *profiles, size_t count,
               uint32_t series_quota, struct add_counts *counts, GError **error);

/* Keeps a table of symbols/table.h unless one of at least this rank (from 1) is there, and names
 * the frames stored so far. Ingest goes on meanwhile; after a crash, naming resumes by itself. */
bool store_add_symbols(struct store *store, const char *build_id, uint32_t rank, GBytes *table,
                       bool *stored, GError **error);

/* Small named documents that SQL users can't read: tokens and settings. NULL deletes one. */
bool store_put_record(struct store *store, const char *kind, const char *key, const char *value,
                      GError **error);

/* One unchanging state of the store, holding all that was acknowledged before it. Keep it short:
 * the write-ahead log can't restart under it. In ClickHouse the state is fixed only by the first
 * reading of a range, and a batch that was under way may still appear. */
struct snapshot;

struct snapshot *store_snapshot(struct store *store, GError **error);
void snapshot_free(struct snapshot *snapshot);

typedef struct snapshot Snapshot;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Snapshot, snapshot_free)

/* Says that a query which reads no stacks has come to hold this much memory. If that is a large
 * share of the budget, it first waits for other such queries. */
void snapshot_claim_memory(struct snapshot *snapshot, size_t bytes);

/* Key to value, for all records of a kind. The caller owns the table. */
GHashTable *snapshot_records(struct snapshot *snapshot, const char *kind, GError **error);

/* The rank of a build id's symbols, or 0 for none. */
bool snapshot_symbols_rank(struct snapshot *snapshot, const char *build_id, uint32_t *rank,
                           GError **error);

/* The build ids (char *) first seen after `cursor`, which starts as 0 and is moved past them. */
GPtrArray *snapshot_new_build_ids(struct snapshot *snapshot, int64_t *cursor, GError **error);

/* Which samples. All zeros selects everything. A profile is selected if it starts in the range,
 * measured the metric, and the selector matches one of its lanes or threads. */
struct selection {
    const struct selector *selector;
    int64_t from_ns;
    int64_t until_ns; /* exclusive; 0 for no end */
    /* A name, `name:unit`, or `wall`. NULL selects every metric. */
    const char *metric;
    const struct profile_id *profile; /* only this profile */
    const uint64_t *flow;             /* only profiles with an end of this flow */
    const char *marker;               /* only the time inside markers of this name */
    bool scale_to_fleet;              /* divide startup and periodic values by their probability */
};

/* Removes the selected profiles whole, with all that only they used, and shrinks the file. Heeds
 * neither `marker` nor `scale_to_fleet`. The caller should hold no snapshot. */
bool store_delete(struct store *store, const struct selection *selection, size_t *deleted,
                  GError **error);

/* Makes the rollups anew. */
bool store_rebuild(struct store *store, GError **error);

/* Writes a consistent copy of the file to a path that doesn't exist yet. */
bool store_backup(const struct store *store, const char *path, GError **error);

struct move_counts {
    size_t total; /* when the move began */
    size_t copied;
    size_t earlier; /* that ClickHouse had already */
};

typedef void move_callback(const struct move_counts *counts, void *context);

/* Copies all that the file holds into ClickHouse, going on from where an earlier move ended. */
bool store_move(struct store *store, const char *const *urls, const char *cluster_name,
                move_callback *on_progress, void *context, GError **error);

/* Reads everything. Returns what is wrong (char *), and the number of profiles. */
GPtrArray *snapshot_check(struct snapshot *snapshot, size_t *profiles);

/* Whether a selection's `metric` means this one. */
bool metric_is_selected(const struct metric *metric, const char *wanted);

/* Which functions are one frame of a tree. */
enum grouping {
    GROUP_BY_NAME,     /* frames have only a name */
    GROUP_BY_FUNCTION, /* by name, module and file; an unresolved one's module has its build id */
    GROUP_BY_LINE,     /* the same, and by line */
    GROUPING_COUNT,
};

/* The tree in which this snapshot's sums and visits put their stacks. It starts empty and grows
 * with them, holding no stack twice; after a sum it may also hold stacks that were not selected.
 * The snapshot owns one reference. */
struct call_tree *snapshot_tree(struct snapshot *snapshot, enum grouping grouping);

struct tally_cell {
    const struct labels *labels; /* a lane's or a thread's, which hide the profile's */
    const struct metric *metric; /* NULL for a thread with no samples */
    int64_t total;
};

/* The totals of one or more selected profiles that are alike. Valid during the callback. */
struct tally {
    int64_t time_ns; /* lies in the same step as the profiles */
    int64_t profiles;
    const struct labels *labels;         /* without install and run */
    const struct metric *const *metrics; /* the selected ones that they measured */
    size_t metric_count;
    const struct tally_cell *cells;
    size_t cell_count;
    const struct loss *losses;
    size_t loss_count;
};

typedef void tally_callback(const struct tally *tally, void *context);

/* For a step: the caller needs no times. Steps start at multiples of their length. */
#define WHOLE_RANGE 0

/* For a tally's label: the caller needs them all, or none. */
#define EVERY_LABEL NULL
#define NO_LABEL ""

/* Totals without stacks, quickly. Steps of whole days are the quickest. `label` is the one that
 * the caller needs: a tally may lack the others, and so stand for more profiles. */
bool snapshot_tally(struct snapshot *snapshot, const struct selection *selection, int64_t step_ns,
                    const char *label, tally_callback *on_tally, void *context, GError **error);

/* Some values by stack; a stack may come many times. Valid during the callback. */
struct stack_values {
    int64_t time_ns; /* lies in the same step as their profiles */
    const uint32_t *nodes;
    const int64_t *values;
    size_t count;
};

typedef void values_callback(const struct stack_values *values, void *context);

#define SUM_OVERFLOWS "the selected %s adds up to more than 64 bits hold; select less"

/* The selection's values by stack. It needs a metric. Fails if their sum would overflow. */
bool snapshot_sum(struct snapshot *snapshot, const struct selection *selection,
                  enum grouping grouping, int64_t step_ns, values_callback *on_values,
                  void *context, GError **error);

/* What a visit loads beyond a profile's head, its threads and its lanes' counts and totals. */
enum profile_parts {
    PARTS_SAMPLES = 1 << 0, /* lanes' nodes and values */
    PARTS_TIMES = 1 << 1,   /* with PARTS_SAMPLES, their times */
    PARTS_MARKERS = 1 << 2,
    PARTS_MARKERS_OR_SKIP = PARTS_MARKERS | 1 << 3, /* a profile with none may be left out */
};

struct visit {
    unsigned parts;
    enum grouping grouping;
    /* If not 0, only this many of the latest profiles, latest first. Otherwise in any order. */
    size_t latest;
    /* Gets each profile with only its selected lanes and columns, and the markers of its selected
     * threads. To keep it, set *profile to NULL. Returning false ends the visit, as a failure if
     * the error is set. */
    bool (*on_profile)(struct profile **profile, void *context, GError **error);
    void *context;
    /* If set, first sees each profile's labels and plain members, but none of its arrays. False
     * skips the profile. It may run some profiles ahead of `on_profile`. */
    bool (*wants)(const struct profile *head, void *context);
};

bool snapshot_visit(struct snapshot *snapshot, const struct selection *selection,
                    const struct visit *visit, GError **error);

#endif
