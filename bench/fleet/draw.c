#include "bench/fleet/draw.h"

#include "server/formats/extract.h"

#define DAYS 30
#define INSTALLS 50000
#define PERIOD_NS (10 * NS_PER_MS)
#define SCHEDULER_TICK_NS (4 * NS_PER_MS)

static void set_numbered(struct labels *labels, const char *name, const char *prefix, int number)
{
    g_autofree char *value = g_strdup_printf("%s%d", prefix, number);

    labels_set(labels, name, value);
}

/* As long and as random as a reporter's. */
static struct profile_id numbered_id(const char *kind, int number)
{
    g_autofree char *text = g_strdup_printf("%s %d", kind, number);

    return profile_id_from_text(text);
}

static void set_id(struct labels *labels, const char *name, int number)
{
    struct profile_id id = numbered_id(name, number);
    char text[PROFILE_ID_TEXT_SIZE];

    labels_set(labels, name, profile_id_to_text(&id, text));
}

void fleet_describe(struct profile *profile, int number)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(~number);
    int install = g_rand_int_range(random, 0, INSTALLS);
    bool startup = g_rand_int_range(random, 0, 3) == 0;

    profile->id = numbered_id("profile", number);
    profile->period_ns = PERIOD_NS;
    profile->probability = startup ? 1 : 0.02;
    profile->startup_ns = startup ? g_rand_int_range(random, 2500, 3500) * NS_PER_MS : 0;
    set_id(&profile->labels, "install", install);
    set_id(&profile->labels, "run", number);
    set_numbered(&profile->labels, "cores", "", 2 << install % 4);
    set_numbered(&profile->labels, "memory_gb", "", 8 << install % 3);
    labels_set(&profile->labels, "trigger", startup ? "startup" : "periodic");
    labels_set(&profile->labels, "process", "main");
    labels_set(&profile->labels, "os", "linux");
    labels_set(&profile->labels, "arch", "x86_64");
}

static uint32_t add_new_leaf(struct call_tree *tree, uint32_t node, GRand *random)
{
    struct frame leaf = {.module = call_tree_frame_of(tree, node)->module,
                         .offset = (uint64_t)g_rand_int(random) << 8};

    return call_tree_append_node(tree, node, call_tree_append_frame(tree, &leaf));
}

struct profile *fleet_draw(const struct fleet *fleet, int number, GArray *stack_ids)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(number);
    guint product = number % fleet->recordings->len;
    struct recording *recording = fleet->recordings->pdata[product];
    double progress = (double)(number % fleet->profiles) / fleet->profiles;
    /* Versions follow one another, and each lingers. */
    double release = progress * VERSION_COUNT + g_rand_double_range(random, -1, 1);
    int version = (int)CLAMP(release, 0, VERSION_COUNT - 1);
    g_autoptr(Extract) extract = extract_new(recording->tree);
    struct profile *profile = profile_new(extract->tree);
    g_auto(Labels) thread = {0};

    recording->tree->modules[recording->program].build_id = recording->build_ids[version];
    fleet_describe(profile, number);
    set_numbered(&profile->labels, "version", "1.", version);
    labels_set(&profile->labels, "product", recording->product);
    labels_set(&thread, "thread", "main");
    profile->start_ns = fleet->end_ns - (int64_t)((1 - progress) * DAYS * NS_PER_DAY);
    profile->duration_ns = fleet->samples * PERIOD_NS;

    uint32_t metric = profile_metric(
        profile, &(struct metric){.name = "cpu", .unit = UNIT_TIME, .in_wall = true});
    struct lane *lane =
        profile_lane(profile, profile_add_thread(profile, 1, &thread), NULL, &metric, 1, true);

    for (int i = 0; i < fleet->samples; i++) {
        uint32_t node = g_array_index(recording->samples, uint32_t,
                                      g_rand_int_range(random, 0, recording->samples->len));
        uint32_t id = (node * VERSION_COUNT + version) * fleet->recordings->len + product;
        /* A CPU timer fires on the scheduler's tick, a little late. */
        int64_t time_ns = i * PERIOD_NS / SCHEDULER_TICK_NS * SCHEDULER_TICK_NS +
                          g_rand_int_range(random, 0, 100) * NS_PER_US;

        lane_append(lane, extract_node(extract, node), time_ns, &profile->period_ns);
        if (stack_ids)
            g_array_append_val(stack_ids, id);
    }
    for (size_t row = 0; fleet->ever_new && row < lane->count; row++)
        lane->nodes[row] = add_new_leaf(profile->tree, lane->nodes[row], random);
    if (fleet->ever_new)
        set_id(&profile->labels, "session", number);
    return profile;
}
