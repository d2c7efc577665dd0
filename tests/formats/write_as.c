#include "tests/formats/write_as.h"

#include "server/formats/compression.h"
#include "server/formats/import.h"
#include "server/formats/wire_names.h"
#include "server/formats/writers.h"

#include <inttypes.h>
#include <string.h>

#define PERIOD_NS (10 * NS_PER_MS)

struct profile *cpu_profile_new(struct call_tree *tree)
{
    struct profile *profile = profile_new(tree);
    uint32_t cpu = profile_metric(profile, &wire_metrics[WIRE_CPU]);

    profile->period_ns = PERIOD_NS;
    profile_lane(profile, profile_add_thread(profile, 1, NULL), NULL, &cpu, 1, true);
    return profile;
}

void add_sample(struct profile *profile, uint32_t node)
{
    lane_append(profile->lanes->pdata[0], node, profile->duration_ns, &profile->period_ns);
    profile->duration_ns += PERIOD_NS;
}

static GBytes *write_perf(const struct export *export, G_GNUC_UNUSED GError **error)
{
    const struct lane *lane = export->profiles[0]->lanes->pdata[0];
    const struct call_tree *tree = export->tree;
    GString *out = g_string_new(NULL);

    for (size_t i = 0; i < lane->count; i++) {
        g_string_append_printf(out, "app 7 %.6f: %" PRId64 " cpu-clock:\n",
                               (double)lane->times[i] / NS_PER_SECOND, PERIOD_NS);
        for (uint32_t node = lane->nodes[i]; node != ROOT_NODE; node = tree->nodes[node].parent)
            g_string_append_printf(out, "\t%16" PRIx64 " %s+0x1f (/usr/bin/app)\n",
                                   call_tree_frame_of(tree, node)->offset,
                                   call_tree_frame_of(tree, node)->name);
        g_string_append_c(out, '\n');
    }
    return g_string_free_to_bytes(out);
}

static void append_word(GString *out, uint64_t word)
{
    g_string_append_len(out, (const char *)&word, sizeof word);
}

static GBytes *write_gperftools(const struct export *export, G_GNUC_UNUSED GError **error)
{
    static const uint64_t header[] = {0, 3, 0, PERIOD_NS / NS_PER_US, 0};
    static const uint64_t trailer[] = {0, 1, 0};
    const struct lane *lane = export->profiles[0]->lanes->pdata[0];
    g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    GString *out = g_string_new_len((const char *)header, sizeof header);

    for (size_t i = 0; i < lane->count; i++) {
        call_tree_stack(export->tree, lane->nodes[i], frames);
        append_word(out, 1);
        append_word(out, frames->len);
        for (guint depth = frames->len; depth-- > 0;)
            append_word(out, export->tree->frames[g_array_index(frames, uint32_t, depth)].offset);
    }
    g_string_append_len(out, (const char *)trailer, sizeof trailer);
    return g_string_free_to_bytes(g_string_append(out, "0-10000000 r-xp 0 08:01 1 /usr/bin/app\n"));
}

static GBytes *write_upload(const struct export *export, GError **error)
{
    return wire_write(export->profiles, 1, 0, error);
}

GBytes *write_as(const char *format, struct profile *profile)
{
    static const struct {
        const char *format;
        GBytes *(*write)(const struct export *export, GError **error);
    } writers[] = {
        {"fieldprof", write_upload},      {"pprof", pprof_write_metric},
        {"gperftools", write_gperftools}, {"speedscope", speedscope_write},
        {"cpuprofile", cpuprofile_write}, {"perf", write_perf},
        {"folded", folded_write},
    };
    struct export export = {"made up", wire_metrics[WIRE_CPU], profile->tree, &profile, 1};
    g_autoptr(GError) error = NULL;
    g_autoptr(GBytes) file = NULL;

    for (size_t i = 0; i < G_N_ELEMENTS(writers); i++)
        if (strcmp(writers[i].format, format) == 0)
            file = writers[i].write(&export, &error);
    if (!file)
        g_error("can't write %s: %s", format, error ? error->message : "there is no such format");
    return unpack(file, MAX_UNPACKED_BYTES, NULL);
}
