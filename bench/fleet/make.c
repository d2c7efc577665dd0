/* Makes a fleet's profiles, in whichever form a benchmark or a peer needs them. */
#include "bench/fleet/draw.h"
#include "server/formats/writers.h"
#include "server/profile/time_text.h"
#include "server/store/store.h"

#include <stdio.h>
#include <string.h>

#define PROFILES_PER_COMMIT 200

static const char summary[] =
    "RECORDINGS is what bench/fleet/record made. FORM is one of:\n"
    "  wire, pprof   uploads for bench/fleet/send, each after its size, in the file OUTPUT\n"
    "  pprof-files   gzipped files with function names, in the folder OUTPUT\n"
    "  stack-ids     a 32-bit id for each sample's stack, in the file OUTPUT\n"
    "  database      profiles stored straight into the database OUTPUT\n"
    "  symbols       the files that name the frames, in the folder OUTPUT";

struct order {
    struct fleet fleet;
    int first;
    int end;
    int copies;
    const char *form;
    const char *output;
};

static void write_stream(const struct order *order)
{
    FILE *file = fopen(order->output, "wbe");
    bool ids_only = strcmp(order->form, "stack-ids") == 0;

    if (!file)
        g_error("can't write %s", order->output);
    for (int number = order->first; number < order->end; number++) {
        g_autoptr(GArray) ids = g_array_new(FALSE, FALSE, sizeof(uint32_t));
        g_autoptr(Profile) profile = fleet_draw(&order->fleet, number, ids);

        if (ids_only) {
            fwrite(ids->data, sizeof(uint32_t), ids->len, file);
            continue;
        }

        g_autoptr(GBytes) body = strcmp(order->form, "wire") == 0 ? wire_write(&profile, 1, 0, NULL)
                                                                  : pprof_write(profile);
        uint32_t size = g_bytes_get_size(body);

        fwrite(&size, sizeof size, 1, file);
        fwrite(g_bytes_get_data(body, NULL), 1, size, file);
    }
    if (fclose(file) != 0)
        g_error("can't write %s", order->output);
}

static void write_files(const struct order *order)
{
    g_mkdir_with_parents(order->output, 0755);
    for (int number = order->first; number < order->end; number++) {
        g_autoptr(Profile) profile = fleet_draw(&order->fleet, number, NULL);
        g_autoptr(GBytes) body = pprof_write(profile);
        g_autofree char *path = g_strdup_printf("%s/%d.pb.gz", order->output, number);

        if (!g_file_set_contents_full(path, g_bytes_get_data(body, NULL), g_bytes_get_size(body),
                                      G_FILE_SET_CONTENTS_NONE, 0644, NULL))
            g_error("can't write %s", path);
    }
}

static void write_database(const struct order *order)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Store) store = store_open(&(struct store_options){.path = order->output}, &error);
    struct profile *batch[PROFILES_PER_COMMIT];
    struct add_counts counts;

    for (int number = order->first; !error && number < order->end;) {
        size_t count = 0;

        while (count < PROFILES_PER_COMMIT && number < order->end)
            batch[count++] = fleet_draw(&order->fleet, number++, NULL);
        for (int copy = 0; !error && copy < order->copies; copy++) {
            for (size_t i = 0; i < count; i++)
                fleet_describe(batch[i], copy * order->end + number - (int)(count - i));
            store_add(store, batch, count, 0, &counts, &error);
        }
        while (count > 0)
            profile_free(batch[--count]);
    }
    if (error)
        g_error("%s", error->message);
}

static int compare_paths(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

static GPtrArray *load_recordings(const char *folder, const struct order *order)
{
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    GPtrArray *recordings = g_ptr_array_new();

    for (const char *name; listing && (name = g_dir_read_name(listing));)
        g_ptr_array_add(paths, g_build_filename(folder, name, NULL));
    if (!paths->len)
        g_error("%s holds no recordings", folder);
    g_ptr_array_sort(paths, compare_paths);
    for (guint i = 0; i < paths->len; i++) {
        struct recording *recording = recording_load(paths->pdata[i]);

        if (g_str_has_prefix(order->form, "pprof"))
            recording_name_frames(recording);
        g_ptr_array_add(recordings, recording);
    }
    return recordings;
}

static void write_symbols(const struct order *order)
{
    g_mkdir_with_parents(order->output, 0755);
    for (guint i = 0; i < order->fleet.recordings->len; i++) {
        const struct recording *recording = order->fleet.recordings->pdata[i];

        recording_write_symbols(recording, order->output);
        printf("%s: %u samples in %u nodes\n", recording->product, recording->samples->len,
               recording->tree->node_count);
    }
}

static const struct {
    const char *name;
    void (*write)(const struct order *order);
} forms[] = {
    {"wire", write_stream},      {"pprof", write_stream},      {"pprof-files", write_files},
    {"stack-ids", write_stream}, {"database", write_database}, {"symbols", write_symbols},
};

int main(int argc, char **argv)
{
    struct order order = {.fleet = {.profiles = 100000, .samples = 300, .end_ns = time_now_ns()},
                          .copies = 1};
    gboolean ever_new = FALSE;
    int count = 0;
    const GOptionEntry options[] = {
        {"profiles", 0, 0, G_OPTION_ARG_INT, &order.fleet.profiles, "In 30 days (100000)", "N"},
        {"first", 0, 0, G_OPTION_ARG_INT, &order.first, "The first one to make (0)", "N"},
        {"count", 0, 0, G_OPTION_ARG_INT, &count, "How many to make (all)", "N"},
        {"samples", 0, 0, G_OPTION_ARG_INT, &order.fleet.samples, "In each (300)", "N"},
        {"copies", 0, 0, G_OPTION_ARG_INT, &order.copies,
         "In a database, installs that send the same samples (1)", "N"},
        {"ever-new", 0, 0, G_OPTION_ARG_NONE, &ever_new, "Repeat no stack, and add a unique label",
         NULL},
        {0},
    };
    g_autoptr(GOptionContext) context = g_option_context_new("RECORDINGS FORM OUTPUT");

    g_option_context_set_summary(context, summary);
    g_option_context_add_main_entries(context, options, NULL);

    bool parsed = g_option_context_parse(context, &argc, &argv, NULL) && argc == 4;

    for (size_t i = 0; parsed && i < G_N_ELEMENTS(forms); i++) {
        if (strcmp(forms[i].name, argv[2]) != 0)
            continue;
        order.form = argv[2];
        order.output = argv[3];
        order.end = order.first + (count ?: order.fleet.profiles);
        order.fleet.ever_new = ever_new;
        order.fleet.recordings = load_recordings(argv[1], &order);
        forms[i].write(&order);
        return 0;
    }

    g_autofree char *help = g_option_context_get_help(context, TRUE, NULL);

    fputs(help, stderr);
    return 2;
}
