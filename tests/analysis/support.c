#include "tests/analysis/support.h"

#include "server/store/store.h"

#include <math.h>
#include <stdlib.h>

static GPtrArray *waiting;

static void set_labels(struct labels *labels, const char *text)
{
    g_auto(GStrv) pairs = g_strsplit(text, ",", 0);

    for (char **pair = pairs; *pair; pair++) {
        g_auto(GStrv) parts = g_strsplit(*pair, "=", 2);

        labels_set(labels, parts[0], parts[1]);
    }
}

static void add_stack(struct profile *profile, struct lane *lane, char *line)
{
    char *value = strrchr(line, ' ');
    uint32_t node = ROOT_NODE;

    *value = '\0';

    g_auto(GStrv) names = g_strsplit(line, ";", 0);

    for (char **name = names; *name; name++) {
        g_auto(GStrv) parts = g_strsplit(*name, "+", 2);
        struct frame frame = {.name = *name};

        if (parts[1]) {
            frame = (struct frame){
                .module = call_tree_module(profile->tree, &(struct module){parts[0], "", false}),
                .offset = strtoull(parts[1], NULL, 0)};
        }
        node = call_tree_child(profile->tree, node, call_tree_frame(profile->tree, &frame));
    }
    lane_append(lane, node, 0, &(int64_t){llround(g_ascii_strtod(value + 1, NULL) * NS_PER_MS)});
}

struct profile *add_profile(const char *labels, const char *folded, ...)
{
    static int count;
    struct profile *profile = profile_new(NULL);
    g_autofree char *id = g_strdup_printf("%032x", ++count);
    va_list arguments;

    va_start(arguments, folded);

    g_autofree char *text = g_strdup_vprintf(folded, arguments);
    g_auto(GStrv) lines = g_strsplit(text, ",", 0);
    uint32_t metric = profile_metric(profile, &(struct metric){"cpu", UNIT_TIME, false, true});
    struct lane *lane =
        profile_lane(profile, profile_add_thread(profile, 1, NULL), NULL, &metric, 1, false);

    va_end(arguments);
    profile->id = profile_id_from_text(id);
    profile->start_ns = FIRST_DAY_NS + count * NS_PER_SECOND;
    profile->duration_ns = WINDOW_NS;
    profile->period_ns = SAMPLE_NS;
    set_labels(&profile->labels, labels);
    for (char **line = lines; *line; line++)
        add_stack(profile, lane, *line);
    waiting = waiting ?: g_ptr_array_new_with_free_func((GDestroyNotify)profile_free);
    g_ptr_array_add(waiting, profile);
    return profile;
}

void add_runs(int count, const char *labels, const char *folded)
{
    for (int i = 0; i < count; i++)
        add_profile(labels, "%s", folded);
}

static struct store *open_store(void)
{
    g_autoptr(GError) error = NULL;
    struct store *store = store_open(&(struct store_options){.path = "fieldprof.db"}, &error);

    assert_ok(store, error);
    return store;
}

static void save(struct store *store, struct profile *const *profiles, size_t count)
{
    g_autoptr(GError) error = NULL;
    struct add_counts counts;

    assert_ok(store_add(store, profiles, count, 0, &counts, &error), error);
    ck_assert_uint_eq(counts.stored, count);
}

void save_profiles(void)
{
    g_autoptr(GPtrArray) profiles = g_steal_pointer(&waiting);
    g_autoptr(Store) store = profiles ? open_store() : NULL;

    if (profiles)
        save(store, (struct profile **)profiles->pdata, profiles->len);
}

static void keep(struct profile **profile, void *profiles)
{
    g_ptr_array_add(profiles, g_steal_pointer(profile));
}

void add_population(const struct population *population, const struct program *program,
                    unsigned long seed)
{
    g_autoptr(gsl_rng) random = random_new(seed);

    waiting = waiting ?: g_ptr_array_new_with_free_func((GDestroyNotify)profile_free);
    population_draw(population, program, random, keep, waiting);
}

struct program *small_program(void)
{
    static const struct {
        const char *stack;
        double weight;
    } rows[] = {
        {"main;load;wait_for_disk", 0.15}, {"main;load;parse;lex", 0.2}, {"main;load;parse", 0.1},
        {"main;draw;layout", 0.25},        {"main;draw;paint", 0.2},     {"main", 0.1},
    };
    struct program program = {call_tree_new(),
                              g_array_new(false, false, sizeof(struct program_stack))};

    for (uint32_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_auto(GStrv) names = g_strsplit(rows[i].stack, ";", 0);
        struct program_stack stack = {ROOT_NODE, i, rows[i].weight};

        for (char **name = names; *name; name++)
            stack.node = call_tree_named_child(program.tree, stack.node, *name);
        g_array_append_val(program.stacks, stack);
    }
    return g_memdup2(&program, sizeof program);
}

const json_t *ask(const char *arguments)
{
    static json_t *reply;

    save_profiles();
    json_decref(reply);
    reply = shell_json("fieldprof %s --json", arguments);
    return reply;
}

const json_t *at(const json_t *json, const char *path)
{
    g_auto(GStrv) steps = g_strsplit(path, "/", 0);

    for (char **step = steps; *step; step++) {
        json = json_is_array(json) ? json_array_get(json, strtoul(*step, NULL, 10))
                                   : json_object_get(json, *step);
    }
    ck_assert_msg(json, "the reply has no %s", path);
    return json;
}

const json_t *row_named(const json_t *reply, const char *list, const char *name)
{
    const json_t *rows = at(reply, list);

    for (size_t i = 0; i < json_array_size(rows); i++) {
        if (g_str_equal(member_text(json_array_get(rows, i), "name"), name))
            return json_array_get(rows, i);
    }
    return NULL;
}

void assert_member_at(const json_t *json, const char *path, const char *expected, int line)
{
    g_autofree char *text = g_strdelimit(g_strdup(expected), "'", '"');
    json_auto_t *wanted = json_loads(text, JSON_DECODE_ANY, NULL);
    g_autofree char *found = json_dumps(at(json, path), JSON_ENCODE_ANY | JSON_COMPACT);
    g_autofree char *whole = json_dumps(json, JSON_COMPACT);

    ck_assert_msg(json_equal(at(json, path), wanted), "line %d: %s is %.500s, not %s, in %.2500s",
                  line, path, found, text, whole);
}

TCase *suite_add_sample_case(Suite *suite, const char *name)
{
    const char *samples = g_getenv("FIELDPROF_SAMPLES");

    return samples && *samples ? suite_add_case(suite, name) : NULL;
}
