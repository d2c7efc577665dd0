#include "server/analysis/regressions.h"

#include "server/analysis/statistics.h"
#include "server/analysis/steps.h"
#include "server/symbols/workers.h"

#include <stdatomic.h>

/* How the odds of a false report are shared out. */
#define ODDS_OF_VERSIONS 0.7
#define ODDS_OF_STEPS 0.3
#define MAX_STEPS 4
/* Steps of one function in several versions are one if they lie this close. */
#define SAME_STEP_NS NS_PER_DAY
/* Each holds a sorted copy of the samples that it compares. */
#define MAX_THREADS 4

/* A release with enough data. */
struct stage {
    const struct release *release;
    struct cohort cohort;
};

/* Compares two releases, or looks for steps in one. Writes to nothing but itself. */
struct task {
    const struct call_tree *tree;
    const struct stage *base; /* NULL for steps */
    const struct stage *stage;
    double odds;
    GArray *found; /* struct regression */
    char *unnamed;
};

struct agenda {
    GArray *tasks; /* struct task */
    atomic_uint next;
};

static void add_regression(struct task *task, struct regression regression, const struct diff *diff,
                           const struct change *change)
{
    regression.change = *change;
    regression.cost = estimate_delta(&change->judged);
    regression.share = regression.cost / MAX(diff->judged_total.mean[BASE], diff->design->quantum);
    regression.profiles = cohort_profiles(diff->design->both);
    regression.per = diff->design->both.items[0]->kind;
    regression.trigger = occurrence_label(diff->design->both.items[0], "trigger");
    g_array_append_val(task->found, regression);
}

static struct change change_of_whole(const struct diff *diff)
{
    return (struct change){
        .name = WHOLE_PROFILE_NAME,
        .kind = CHANGE_CAUSE,
        .measure = MEASURE_TOTAL,
        .measured = {{diff->total, diff->total}},
        .judged = diff->judged_total,
        .adjusted = diff->mix_adjusted,
    };
}

/* Adds what got slower, each as a copy of `where`. */
static void compare(struct task *task, const struct regression *where, struct cohort base,
                    struct cohort candidate)
{
    struct diff_options options = {.odds = task->odds, .causes_only = true};
    g_autoptr(Diff) diff = diff_new(task->tree, base, candidate, &options);
    guint before = task->found->len;

    if (diff->unnamed) {
        g_free(task->unnamed);
        task->unnamed = g_steal_pointer(&diff->unnamed);
    }
    for (guint i = 0; i < diff->changes->len; i++) {
        const struct change *change = &g_array_index(diff->changes, struct change, i);

        if (estimate_delta(&change->judged) > 0)
            add_regression(task, *where, diff, change);
    }
    if (task->found->len == before && diff_regression_percent(diff, NULL) > 0) {
        struct change whole = change_of_whole(diff);

        add_regression(task, *where, diff, &whole);
    }
}

static struct cohort slice(struct cohort cohort, size_t from, size_t until)
{
    return (struct cohort){cohort.items + from, until - from};
}

/* Appends, in order, the places between these two at which something may have stepped. */
static void split_in_turn(const struct task *task, struct cohort cohort, size_t from, size_t until,
                          size_t *allowed, GArray *splits)
{
    size_t split =
        *allowed ? from + step_find(task->tree, slice(cohort, from, until), task->odds) : 0;

    if (split <= from)
        return;
    --*allowed;
    split_in_turn(task, cohort, from, split, allowed, splits);
    g_array_append_val(splits, split);
    split_in_turn(task, cohort, split, until, allowed, splits);
}

static void find_steps(struct task *task)
{
    const struct release *release = task->stage->release;
    struct cohort cohort = task->stage->cohort;
    g_autoptr(GArray) splits = g_array_new(false, false, sizeof(size_t));
    size_t allowed = MAX_STEPS;

    split_in_turn(task, cohort, 0, cohort.count, &allowed, splits);
    for (guint i = 0; i < splits->len; i++) {
        size_t from = i > 0 ? g_array_index(splits, size_t, i - 1) : 0;
        size_t split = g_array_index(splits, size_t, i);
        size_t until = i + 1 < splits->len ? g_array_index(splits, size_t, i + 1) : cohort.count;
        struct regression where = {
            .base = release,
            .release = release,
            .step_ns = cohort.items[split]->time_ns,
            .from_ns = from > 0 ? cohort.items[from]->time_ns : 0,
            .until_ns = until < cohort.count ? cohort.items[until]->time_ns : 0,
        };

        compare(task, &where, slice(cohort, from, split), slice(cohort, split, until));
    }
}

static bool run_tasks(void *context, GError **error)
{
    struct agenda *agenda = context;

    (void)error;
    for (guint i; (i = atomic_fetch_add(&agenda->next, 1)) < agenda->tasks->len;) {
        struct task *task = &g_array_index(agenda->tasks, struct task, i);

        task->found = g_array_new(false, false, sizeof(struct regression));
        if (task->base) {
            struct regression where = {.base = task->base->release,
                                       .release = task->stage->release};

            compare(task, &where, task->base->cohort, task->stage->cohort);
        } else {
            find_steps(task);
        }
    }
    return true;
}

static GArray *find_stages(const struct history *history)
{
    GArray *stages = g_array_new(false, false, sizeof(struct stage));

    for (guint i = 0; i < history->releases->len; i++) {
        const struct release *release = history->releases->pdata[i];

        if (!release->kept)
            continue;

        struct stage stage = {release, observations_cohort(release->kept)};
        g_autoptr(Design) design = design_new(stage.cohort, stage.cohort);

        if (design->enough_data)
            g_array_append_val(stages, stage);
    }
    return stages;
}

static bool follows(const struct stage *stages, guint i)
{
    const struct release *before = i > 0 ? stages[i - 1].release : NULL;

    return before && *before->version && releases_in_series(before, stages[i].release);
}

static GArray *plan_tasks(const struct call_tree *tree, const struct stage *stages, guint count)
{
    GArray *tasks = g_array_new(false, false, sizeof(struct task));
    double pairs = 0;

    for (guint i = 0; i < count; i++)
        pairs += follows(stages, i);
    for (guint i = 0; i < count; i++) {
        struct task task = {.tree = tree, .stage = &stages[i]};

        if (stages[i].cohort.count >= 2 * FEWEST_UNITS) {
            task.odds = FALSE_REPORT_ODDS * ODDS_OF_STEPS / count / STEP_TESTS;
            g_array_append_val(tasks, task);
        }
        if (follows(stages, i)) {
            task.base = &stages[i - 1];
            task.odds = FALSE_REPORT_ODDS * ODDS_OF_VERSIONS / pairs;
            g_array_append_val(tasks, task);
        }
    }
    return tasks;
}

static int costliest_first(const void *left, const void *right)
{
    return COMPARE(((const struct regression *)right)->cost,
                   ((const struct regression *)left)->cost);
}

static bool same_step(const struct regression *a, const struct regression *b)
{
    return a->step_ns && b->step_ns && a->change.name == b->change.name &&
           a->release != b->release && releases_in_series(a->release, b->release) &&
           llabs(a->step_ns - b->step_ns) <= SAME_STEP_NS;
}

static void drop_repeated_steps(GArray *found)
{
    struct regression *items = (struct regression *)found->data;
    guint count = 0;

    for (guint i = 0; i < found->len; i++) {
        bool repeated = false;

        for (guint j = 0; items[i].step_ns && j < count && !repeated; j++)
            repeated = same_step(&items[i], &items[j]);
        if (!repeated)
            items[count++] = items[i];
    }
    g_array_set_size(found, count);
}

struct regressions regressions_find(const struct call_tree *tree, const struct history *history)
{
    g_autoptr(GArray) stages = find_stages(history);
    g_autoptr(GArray) tasks = plan_tasks(tree, (const struct stage *)stages->data, stages->len);
    struct agenda agenda = {.tasks = tasks};
    struct regressions result = {g_array_new(false, false, sizeof(struct regression)), tasks->len,
                                 NULL};

    run_workers(MIN(tasks->len, MAX_THREADS), run_tasks, &agenda, NULL);
    for (guint i = 0; i < tasks->len; i++) {
        const struct task *task = &g_array_index(tasks, struct task, i);
        g_autoptr(GArray) found = task->found;

        g_array_append_vals(result.found, found->data, found->len);
        if (task->unnamed) {
            g_free(result.unnamed);
            result.unnamed = task->unnamed;
        }
    }
    g_array_sort(result.found, costliest_first);
    drop_repeated_steps(result.found);
    return result;
}
