/* usage: files small RECORDING PROGRAM FOLDER COUNT
 *        files large RECORDING PROGRAM FORMAT MEGABYTES > FILE
 *        files decode FILE...
 * Makes profiles from the stacks in a gperftools recording of PROGRAM, or times reading files. */
#include "server/formats/compression.h"
#include "server/formats/import.h"
#include "server/formats/writers.h"
#include "server/profile/validate.h"
#include "server/symbols/convert.h"
#include "tests/formats/write_as.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define SAMPLES_PER_PROFILE 300
#define TRIAL_SAMPLES 4000

struct pool {
    struct call_tree *tree;
    GArray *stacks; /* uint32_t: a node for each sample */
    GRand *random;
};

static void require(bool succeeded, GError **error)
{
    if (!succeeded) {
        fprintf(stderr, "files: %s\n", *error ? (*error)->message : "failed");
        exit(EXIT_FAILURE);
    }
}

static GBytes *load(const char *path)
{
    GError *error = NULL;
    char *data = NULL;
    gsize size = 0;

    require(g_file_get_contents(path, &data, &size, &error), &error);
    return g_bytes_new_take(data, size);
}

/* Each address stays a frame of its own, as in the pprof files of real agents. */
static void name_frames(struct call_tree *tree, const char *program)
{
    GError *error = NULL;
    g_auto(SymbolSources) sources = {0};
    struct elf_file *file = elf_file_open(program, &error);

    require(file, &error);
    sources_offer(&sources, file);

    g_autoptr(GBytes) bytes = symbols_convert(&sources, &error);
    g_autoptr(SymbolTable) table = bytes ? symbol_table_open(bytes, &error) : NULL;

    require(table, &error);
    for (struct frame *frame = tree->frames; frame < tree->frames + tree->frame_count; frame++) {
        struct source_frame found[MAX_INLINE_DEPTH];
        const char *module = tree->modules[frame->module].name;
        g_autofree char *address = g_strdup_printf("%s+0x%" PRIx64, module, frame->offset);
        bool named = g_str_has_suffix(program, module) &&
                     symbol_table_lookup(table, frame->offset, true, found);

        frame->name = call_tree_text(tree, named ? found[0].function : address, -1);
        /* So that our own format carries the address, as a reporter's upload does. */
        frame->unresolved = true;
    }
}

static struct pool read_pool(const char *recording, const char *program)
{
    GError *error = NULL;
    g_autoptr(GBytes) file = load(recording);
    g_autoptr(Import) import = import_read(file, NULL, 0, &error);

    require(import, &error);

    const struct profile *profile = import->profiles->pdata[0];
    const struct lane *lane = profile->lanes->pdata[0];
    struct pool pool = {call_tree_ref(profile->tree), g_array_new(FALSE, FALSE, sizeof(uint32_t)),
                        g_rand_new_with_seed(1)};

    for (size_t i = 0; i < lane->count; i++)
        for (int64_t count = lane_column(profile, lane, "samples")->values[i]; count > 0; count--)
            g_array_append_val(pool.stacks, lane->nodes[i]);
    name_frames(pool.tree, program);
    return pool;
}

static uint32_t draw(const struct pool *pool)
{
    return g_array_index(pool->stacks, uint32_t,
                         g_rand_int_range(pool->random, 0, (gint32)pool->stacks->len));
}

static void save(const char *folder, const char *format, int number, GBytes *content)
{
    GError *error = NULL;
    g_autofree char *path = g_strdup_printf("%s/%d.%s", folder, number, format);
    g_autoptr(GBytes) bytes = content;

    require(g_file_set_contents_full(path, g_bytes_get_data(bytes, NULL),
                                     (gssize)g_bytes_get_size(bytes), 0, 0644, &error),
            &error);
}

static void write_small(const struct pool *pool, const char *folder, int count)
{
    for (int number = 0; number < count; number++) {
        g_autoptr(Profile) profile = cpu_profile_new(pool->tree);

        for (int i = 0; i < SAMPLES_PER_PROFILE; i++)
            add_sample(profile, draw(pool));
        save(folder, "pprof", number, pprof_write(profile));
        save(folder, "fieldprof", number, wire_write(&profile, 1, 0, NULL));
    }
}

/* Each stack gets the leaf of another, so that new stacks keep coming however large the file. */
static GBytes *write_samples(const struct pool *pool, const char *format, size_t count)
{
    g_autoptr(Profile) profile = cpu_profile_new(pool->tree);

    for (size_t i = 0; i < count; i++) {
        uint32_t leaf = pool->tree->nodes[draw(pool)].frame;

        add_sample(profile, call_tree_child(pool->tree, draw(pool), leaf));
    }
    return write_as(format, profile);
}

static void write_large(const struct pool *pool, const char *format, double bytes)
{
    double count = TRIAL_SAMPLES;

    for (;;) {
        g_autoptr(GBytes) file = write_samples(pool, format, (size_t)count);
        gsize size = 0;
        const void *data = g_bytes_get_data(file, &size);

        if ((double)size >= bytes) {
            require(fwrite(data, 1, size, stdout) == size, &(GError *){NULL});
            return;
        }
        count *= MIN(1.02 * bytes / (double)size, 20);
    }
}

static void time_decoding(char **paths, int count)
{
    double seconds = 0;
    double bytes = 0;
    double nodes = 0;

    for (int i = 0; i < count; i++) {
        GError *error = NULL;
        g_autoptr(GBytes) file = load(paths[i]);
        clock_t start = clock();
        struct import *import = import_read(file, NULL, 0, &error);

        require(import && profile_validate(import->profiles->pdata[0], &error), &error);
        nodes += ((const struct profile *)import->profiles->pdata[0])->tree->node_count;
        import_free(import);
        seconds += (double)(clock() - start) / CLOCKS_PER_SEC;
        bytes += (double)g_bytes_get_size(file);
    }
    printf("%.0f bytes and %.0f nodes a file; %.0f us of CPU to unpack, read and validate one\n",
           bytes / count, nodes / count, seconds / count * 1e6);
}

int main(int argc, char **argv)
{
    if (argc > 2 && strcmp(argv[1], "decode") == 0) {
        time_decoding(argv + 2, argc - 2);
        return EXIT_SUCCESS;
    }
    if (argc != 6) {
        fputs("files: see the head of bench/formats/files.c for its usage\n", stderr);
        return EXIT_FAILURE;
    }

    struct pool pool = read_pool(argv[2], argv[3]);
    double amount = g_ascii_strtod(argv[5], NULL);

    if (strcmp(argv[1], "small") == 0)
        write_small(&pool, argv[4], (int)amount);
    else
        write_large(&pool, argv[4], amount * 1e6);
    return EXIT_SUCCESS;
}
