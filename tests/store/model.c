#include "tests/store/model.h"

#include "server/profile/validate.h"
#include "tests/support/suite.h"

#include <inttypes.h>
#include <string.h>

#define REPORTER_ID "0123456789abcdef0123456789abcdef"

#define PICK(model, ...)                                                                           \
    ((const char *const[]){                                                                        \
        __VA_ARGS__})[below(model, sizeof((const char *const[]){__VA_ARGS__}) / sizeof(char *))]

static int below(struct model *model, size_t end)
{
    return g_rand_int_range(model->random, 0, (int)end);
}

static void free_profile(void *profile)
{
    profile_free(profile);
}

struct model *model_new(uint32_t seed)
{
    struct model *model = g_new(struct model, 1);

    model->random = g_rand_new_with_seed(seed);
    model->profiles = g_ptr_array_new_with_free_func(free_profile);
    return model;
}

void model_free(struct model *model)
{
    g_rand_free(model->random);
    g_ptr_array_unref(model->profiles);
    g_free(model);
}

/* Often on or next to midnight, where rollups meet. */
static int64_t make_time(struct model *model)
{
    int64_t midnight = MODEL_START_NS + below(model, MODEL_DAYS) * NS_PER_DAY;

    return midnight + (below(model, 3) ? below(model, 86400) * NS_PER_SECOND : below(model, 3) - 1);
}

/* Stacks share long prefixes, recur, and cross the store's segments of 16 frames. */
static uint32_t make_stack(struct model *model, struct call_tree *tree)
{
    uint32_t module = call_tree_module(tree, &(struct module){.name = "app", .build_id = "ab12"});
    uint32_t node = ROOT_NODE;

    for (int left = 1 + below(model, 40); left > 0; left--) {
        struct frame frame = {.name = left > 3 ? "descend" : PICK(model, "parse", "draw", NULL)};

        if (!frame.name)
            frame = (struct frame){.module = module, .offset = below(model, 30)};
        node = call_tree_child(tree, node, call_tree_frame(tree, &frame));
    }
    return node;
}

static void make_lane(struct model *model, struct profile *profile, uint32_t thread)
{
    const char *state = PICK(model, "cpu", "cpu", "blocked", "idle");
    uint32_t metric = profile_metric(
        profile,
        &(struct metric){.name = state, .unit = UNIT_TIME, .in_wall = strcmp(state, "idle") != 0});
    g_auto(Labels) labels = {0};
    int64_t time_ns = 0;

    labels_set(&labels, "wait", strcmp(state, "blocked") == 0 ? PICK(model, "io", "lock") : NULL);
    labels_set(&labels, "phase", PICK(model, "", "", "loading"));

    struct lane *lane = profile_lane(profile, thread, &labels, &metric, 1, true);

    for (int left = lane->count ? 0 : 1 + below(model, 8); left > 0; left--) {
        int64_t value = below(model, 2) ? 10 * NS_PER_MS : 1 + below(model, 1000000);

        time_ns += (10 + below(model, 10)) * NS_PER_MS;
        lane_append(lane, make_stack(model, profile->tree), time_ns, &value);
    }
}

struct profile *model_make_profile(struct model *model)
{
    struct profile *profile = profile_new(NULL);
    g_autoptr(GError) error = NULL;

    for (size_t i = 0; i < sizeof profile->id.bytes; i++)
        profile->id.bytes[i] = below(model, 256);
    profile->start_ns = make_time(model);
    profile->duration_ns = NS_PER_SECOND;
    profile_metric(profile, &(struct metric){.name = "cpu", .unit = UNIT_TIME, .in_wall = true});
    labels_set(&profile->labels, "product", PICK(model, "editor", "game"));
    labels_set(&profile->labels, "version", PICK(model, "1.0", "1.1", "2.0", ""));
    labels_set(&profile->labels, "trigger", PICK(model, "startup", "periodic"));
    labels_set(&profile->labels, "install", PICK(model, "a", "b", "c", REPORTER_ID, ""));
    labels_set(&profile->labels, "disk", PICK(model, "ssd", "hdd", ""));
    labels_set(&profile->labels, "phase", PICK(model, "", "", "steady"));
    for (int id = 1 + below(model, 3); id > 0; id--) {
        g_auto(Labels) labels = {0};

        labels_set(&labels, "thread", PICK(model, "main", "io", "worker"));

        uint32_t thread = profile_add_thread(profile, id, &labels);

        for (int left = 1 + below(model, 3); left > 0; left--)
            make_lane(model, profile, thread);
    }
    assert_ok(profile_validate(profile, &error), error);
    return profile;
}

void model_add(struct model *model, struct store *store, size_t count, uint32_t series_quota)
{
    g_autoptr(GError) error = NULL;
    struct add_counts counts;
    guint first = model->profiles->len;

    for (size_t i = 0; i < count; i++)
        g_ptr_array_add(model->profiles, model_make_profile(model));
    assert_ok(store_add(store, (struct profile **)model->profiles->pdata + first, count,
                        series_quota, &counts, &error),
              error);
    ck_assert_uint_eq(counts.stored, count);
}

struct selector *model_make_selection(struct model *model, struct selection *selection)
{
    g_autofree char *text =
        g_strconcat(PICK(model, "", "product=editor,", "version=~\"1.*\",", "version=\"\",",
                         "trigger!=startup,"),
                    PICK(model, "", "", "thread=main,", "thread!~\"io|main\",", "wait=lock,"),
                    PICK(model, "", "", "", "", "install=a", "install!=b", ("install=" REPORTER_ID),
                         "disk=hdd", "phase=loading", "phase!=steady"),
                    NULL);
    g_autoptr(GError) error = NULL;
    struct selector *selector = selector_parse(text, &error);

    assert_ok(selector, error);
    *selection = (struct selection){.selector = selector};
    selection->metric = PICK(model, "cpu", "blocked", "wall", "samples");
    selection->from_ns = below(model, 2) ? make_time(model) : 0;
    selection->until_ns = below(model, 2) ? make_time(model) : 0;
    return selector;
}

static bool matches(const struct profile *profile, const struct labels *own,
                    const struct selection *selection)
{
    if (profile->start_ns < selection->from_ns ||
        (selection->until_ns && profile->start_ns >= selection->until_ns))
        return false;
    for (size_t i = 0; selection->selector && i < selection->selector->count; i++) {
        const struct matcher *matcher = &selection->selector->matchers[i];
        const char *value = labels_get(own, matcher->name);

        if (!matcher_matches(matcher, *value ? value : labels_get(&profile->labels, matcher->name)))
            return false;
    }
    return true;
}

static bool model_selects(const struct profile *profile, const struct selection *selection)
{
    bool measured = false;
    bool matched = false;

    for (guint i = 0; i < profile->metrics->len; i++)
        measured |= metric_is_selected(&g_array_index(profile->metrics, struct metric, i),
                                       selection->metric);
    for (guint i = 0; i < profile->lanes->len; i++)
        matched |= matches(profile, &((struct lane *)profile->lanes->pdata[i])->labels, selection);
    return measured && matched;
}

void model_forget(struct model *model, const struct selection *selection)
{
    for (guint i = model->profiles->len; i-- > 0;)
        if (model_selects(model->profiles->pdata[i], selection))
            g_ptr_array_remove_index(model->profiles, i);
}

struct sums {
    GTree *values; /* by "step stack" */
    const struct call_tree *tree;
    int64_t step_ns;
    int64_t total;
    int64_t profiles;
};

static int compare_text(const void *left, const void *right, void *unused)
{
    (void)unused;
    return strcmp(left, right);
}

static struct sums sums_new(int64_t step_ns)
{
    return (struct sums){g_tree_new_full(compare_text, NULL, g_free, NULL), .step_ns = step_ns};
}

static void sums_add(struct sums *sums, int64_t time_ns, uint32_t node, int64_t value)
{
    g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    GString *key = g_string_new(NULL);

    g_string_printf(key, "%" PRId64, sums->step_ns ? time_ns / sums->step_ns : 0);
    call_tree_stack(sums->tree, node, frames);
    for (guint i = 0; i < frames->len; i++) {
        const struct frame *frame = &sums->tree->frames[g_array_index(frames, uint32_t, i)];

        g_string_append_c(key, i ? ';' : ' ');
        if (frame->name)
            g_string_append(key, frame->name);
        else
            g_string_append_printf(key, "app+0x%" PRIx64, frame->offset);
    }
    sums->total += value;
    value += (int64_t)GPOINTER_TO_SIZE(g_tree_lookup(sums->values, key->str));
    g_tree_replace(sums->values, g_string_free(key, FALSE), GSIZE_TO_POINTER(value));
}

static gboolean append_line(void *key, void *value, void *text)
{
    g_string_append_printf(text, "%s %zu\n", (char *)key, GPOINTER_TO_SIZE(value));
    return FALSE;
}

static char *sums_finish(struct sums *sums)
{
    GString *text = g_string_new(NULL);

    g_tree_foreach(sums->values, append_line, text);
    g_tree_unref(sums->values);
    return g_string_free(text, FALSE);
}

static void sums_add_profile(struct sums *sums, const struct profile *profile,
                             const struct selection *selection)
{
    sums->tree = profile->tree;
    sums->profiles++;
    for (guint i = 0; i < profile->lanes->len; i++) {
        const struct lane *lane = profile->lanes->pdata[i];

        for (const struct column *column = lane->columns;
             column < lane->columns + lane->column_count; column++) {
            if (!matches(profile, &lane->labels, selection) ||
                !metric_is_selected(profile_metric_of(profile, column), selection->metric))
                continue;
            for (size_t row = 0; row < lane->count; row++)
                sums_add(sums, profile->start_ns, lane->nodes[row], column->values[row]);
        }
    }
}

static struct sums expected_sums(const struct model *model, const struct selection *selection,
                                 int64_t step_ns)
{
    struct sums sums = sums_new(step_ns);

    for (guint i = 0; i < model->profiles->len; i++)
        if (model_selects(model->profiles->pdata[i], selection))
            sums_add_profile(&sums, model->profiles->pdata[i], selection);
    return sums;
}

char *model_sums(const struct model *model, const struct selection *selection, int64_t step_ns)
{
    struct sums sums = expected_sums(model, selection, step_ns);

    return sums_finish(&sums);
}

static void on_values(const struct stack_values *values, void *sums)
{
    for (size_t i = 0; i < values->count; i++)
        sums_add(sums, values->time_ns, values->nodes[i], values->values[i]);
}

static void on_tally(const struct tally *tally, void *context)
{
    struct sums *sums = context;

    sums->profiles += tally->profiles;
    for (size_t i = 0; i < tally->cell_count; i++)
        sums->total += tally->cells[i].metric ? tally->cells[i].total : 0;
}

static bool on_profile(struct profile **profile, void *sums, GError **error)
{
    (void)error;
    sums_add_profile(sums, *profile, &(struct selection){0});
    return true;
}

void assert_store_agrees(const struct model *model, struct store *store,
                         const struct selection *selection, int64_t step_ns)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Snapshot) snapshot = store_snapshot(store, &error);
    struct sums expected = expected_sums(model, selection, step_ns);
    struct sums summed = sums_new(step_ns);
    struct sums visited = sums_new(step_ns);
    struct sums tallied = {0};
    struct sums coarse = {0};
    struct visit visit = {.parts = PARTS_SAMPLES, .on_profile = on_profile, .context = &visited};

    assert_ok(snapshot, error);
    summed.tree = snapshot_tree(snapshot, GROUP_BY_NAME);
    assert_ok(snapshot_sum(snapshot, selection, GROUP_BY_NAME, step_ns, on_values, &summed, &error),
              error);
    assert_ok(snapshot_tally(snapshot, selection, step_ns, EVERY_LABEL, on_tally, &tallied, &error),
              error);
    assert_ok(snapshot_tally(snapshot, selection, step_ns, NO_LABEL, on_tally, &coarse, &error),
              error);
    assert_ok(snapshot_visit(snapshot, selection, &visit, &error), error);

    g_autofree char *expected_text = sums_finish(&expected);
    g_autofree char *summed_text = sums_finish(&summed);
    g_autofree char *visited_text = sums_finish(&visited);

    ck_assert_int_eq(tallied.profiles, expected.profiles);
    ck_assert_int_eq(coarse.profiles, expected.profiles);
    ck_assert_int_eq(coarse.total, expected.total);
    ck_assert_int_eq(visited.profiles, expected.profiles);
    ck_assert_int_eq(tallied.total, expected.total);
    ck_assert_int_eq(summed.total, expected.total);
    ck_assert(strcmp(summed_text, expected_text) == 0);
    ck_assert(strcmp(visited_text, expected_text) == 0);
}

void assert_store_holds(const struct model *model, struct store *store)
{
    assert_store_agrees(model, store, &(struct selection){.metric = "wall"}, WHOLE_RANGE);
    assert_store_agrees(model, store, &(struct selection){.metric = "samples"}, NS_PER_DAY);
}
