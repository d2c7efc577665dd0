/* How two cohorts differ, by function and by call path. Knows nothing of the store. */
#ifndef FIELDPROF_ANALYSIS_DIFF_H
#define FIELDPROF_ANALYSIS_DIFF_H

#include "server/analysis/mix.h"
#include "server/analysis/moves.h"

/* The odds that a question reports anything when nothing changed. */
#define FALSE_REPORT_ODDS 0.05

/* In order of importance. */
enum change_kind {
    CHANGE_CAUSE,
    CHANGE_MOVED,     /* by a rename or inlining alone */
    CHANGE_MIX,       /* by the mix of machines alone */
    CHANGE_INHERITED, /* from a cause above or below it */
    CHANGE_NONE,
};

struct change {
    const char *name;
    enum change_kind kind;
    enum measure measure; /* which time the verdict is about */
    struct function_estimates measured;
    /* The same time with moves undone and the mix allowed for. The verdict rests on this. */
    struct estimate judged;
    bool adjusted;       /* whether that differs from what was measured */
    double base_total;   /* of the function, as judged */
    double rank;         /* among its kind, larger first */
    uint32_t first_call; /* between equals, a callee goes before its caller */
    enum move_kind move;
    const char *moved_with; /* the other function of the move */
};

struct path_change {
    GPtrArray *names; /* outermost first */
    struct estimate estimate;
};

/* In depth-first order, larger first. */
struct flame_row {
    int64_t parent;   /* -1 for the root */
    const char *name; /* NULL for the root */
    struct call_means self;
    struct estimate total;
};

struct diff_options {
    double odds;                 /* of any false report */
    const char *const *compared; /* labels that are meant to differ, then NULL; may be NULL */
    bool causes_only;
    size_t paths;
    size_t flame_rows;
};

struct diff {
    struct design *design;
    struct estimate total;
    struct estimate judged_total;
    bool mix_adjusted;
    char *unnamed;   /* the modules whose code could not be compared for lack of symbols, or NULL */
    GArray *changes; /* struct change, most important first */
    GArray *paths;   /* struct path_change, most important first */
    GArray *flame;   /* struct flame_row */
    GArray *mix;     /* struct mix_shift */
};

/* The tree, whose frames all have names, and the occurrences must outlive the result. */
struct diff *diff_new(const struct call_tree *tree, struct cohort base, struct cohort candidate,
                      const struct diff_options *options);
void diff_free(struct diff *diff);

typedef struct diff Diff;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Diff, diff_free)

/* What a gate judges: a cause's growth in percent of its function's total time, or of a tenth of
 * the whole if that is more. 0 for all but significant regressions. NULL asks of the whole. */
double diff_regression_percent(const struct diff *diff, const struct change *change);

/* Whether that percentage is of a tenth of the whole. */
bool diff_is_small(const struct diff *diff, const struct change *change);

#endif
