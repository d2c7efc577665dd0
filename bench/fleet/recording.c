#include "bench/fleet/recording.h"

#include "server/formats/import.h"
#include "server/profile/hex.h"
#include "server/symbols/convert.h"
#include "server/symbols/table.h"

#include <glob.h>
#include <inttypes.h>
#include <string.h>

static GBytes *read_file(const char *path)
{
    g_autoptr(GError) error = NULL;
    char *bytes = NULL;
    size_t size = 0;

    if (!g_file_get_contents(path, &bytes, &size, &error))
        g_error("%s", error->message);
    return g_bytes_new_take(bytes, size);
}

static void add_profile(struct recording *recording, const struct profile *profile)
{
    const struct call_tree *tree = profile->tree;
    g_autofree uint32_t *nodes = g_new0(uint32_t, tree->node_count);

    for (uint32_t node = 1; node < tree->node_count; node++) {
        struct frame frame = *call_tree_frame_of(tree, node);

        frame.module = call_tree_module(recording->tree, &tree->modules[frame.module]);
        nodes[node] = call_tree_child(recording->tree, nodes[tree->nodes[node].parent],
                                      call_tree_frame(recording->tree, &frame));
    }
    for (guint i = 0; i < profile->lanes->len; i++) {
        const struct lane *lane = profile->lanes->pdata[i];

        for (size_t row = 0; lane->timed && lane_column(profile, lane, "cpu") && row < lane->count;
             row++)
            g_array_append_val(recording->samples, nodes[lane->nodes[row]]);
    }
}

static void load_profiles(struct recording *recording, const char *folder)
{
    g_autofree char *pattern = g_build_filename(folder, "*", "*", "*.fpu", NULL);
    glob_t found;

    if (glob(pattern, 0, NULL, &found) != 0)
        g_error("%s holds no profiles", folder);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        g_autoptr(GError) error = NULL;
        g_autoptr(GBytes) bytes = read_file(found.gl_pathv[i]);
        g_autoptr(Import) import = import_read(bytes, NULL, 0, &error);

        if (!import)
            g_error("%s: %s", found.gl_pathv[i], error->message);
        for (guint j = 0; j < import->profiles->len; j++)
            add_profile(recording, import->profiles->pdata[j]);
    }
    globfree(&found);
}

static void load_modules(struct recording *recording, const char *folder)
{
    g_autofree char *list_path = g_build_filename(folder, "modules", NULL);
    g_autoptr(GBytes) list = read_file(list_path);
    const char *first = g_bytes_get_data(list, NULL);

    for (const char *path = first; path < first + g_bytes_get_size(list);
         path += strlen(path) + 1) {
        g_auto(SymbolSources) sources = {0};

        sources_offer(&sources, elf_file_open(path, NULL));
        if (sources_build_id(&sources))
            g_hash_table_insert(recording->modules, g_strdup(sources_build_id(&sources)),
                                g_strdup(path));
    }
}

struct recording *recording_load(const char *folder)
{
    struct recording *recording = g_new0(struct recording, 1);

    recording->product = g_path_get_basename(folder);
    recording->tree = call_tree_new();
    recording->samples = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    recording->modules = g_hash_table_new(g_str_hash, g_str_equal);
    load_profiles(recording, folder);
    load_modules(recording, folder);
    while (recording->program < recording->tree->module_count &&
           !g_str_has_prefix(recording->tree->modules[recording->program].name, recording->product))
        recording->program++;
    if (recording->program == recording->tree->module_count)
        g_error("no sample in %s is in %s", folder, recording->product);

    const char *build_id = recording->tree->modules[recording->program].build_id;

    recording->program_path = g_hash_table_lookup(recording->modules, build_id);
    for (int version = 0; version < VERSION_COUNT; version++)
        recording->build_ids[version] = g_strdup_printf("%02x%s", version, build_id + 2);
    return recording;
}

static struct symbol_table *open_symbols(const char *path)
{
    g_auto(SymbolSources) sources = {0};

    sources_offer(&sources, path ? elf_file_open(path, NULL) : NULL);

    g_autoptr(GBytes) bytes = sources_build_id(&sources) ? symbols_convert(&sources, NULL) : NULL;

    return bytes ? symbol_table_open(bytes, NULL) : NULL;
}

void recording_name_frames(struct recording *recording)
{
    struct call_tree *tree = recording->tree;
    struct source_frame found[MAX_INLINE_DEPTH];

    for (uint32_t index = 0; index < tree->module_count; index++) {
        const struct module *module = &tree->modules[index];
        g_autoptr(SymbolTable) table =
            open_symbols(g_hash_table_lookup(recording->modules, module->build_id));

        for (struct frame *frame = tree->frames; frame < tree->frames + tree->frame_count;
             frame++) {
            if (frame->module != index || frame->name)
                continue;
            frame->name = table && symbol_table_lookup(table, frame->offset, false, found)
                              ? g_strdup(found[0].function)
                              : g_strdup_printf("%s+0x%" PRIx64, module->name, frame->offset);
        }
    }
}

static void write_copy(const char *folder, const char *name, const void *bytes, size_t size)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    g_autoptr(GError) error = NULL;

    if (!g_file_set_contents(path, bytes, size, &error))
        g_error("%s", error->message);
}

static uint8_t *find_build_id(uint8_t *bytes, size_t size, const char *digits)
{
    uint8_t id[MAX_BUILD_ID_BYTES];

    hex_decode(digits, id, strlen(digits) / 2);
    return memmem(bytes, size, id, strlen(digits) / 2);
}

void recording_write_symbols(const struct recording *recording, const char *folder)
{
    GHashTableIter modules;
    void *build_id = NULL;
    void *path = NULL;

    g_hash_table_iter_init(&modules, recording->modules);
    while (g_hash_table_iter_next(&modules, &build_id, &path)) {
        size_t size = 0;
        g_autofree uint8_t *bytes = g_bytes_unref_to_data(read_file(path), &size);
        uint8_t *id = path == recording->program_path ? find_build_id(bytes, size, build_id) : NULL;

        if (!id)
            write_copy(folder, build_id, bytes, size);
        for (int version = 0; id && version < VERSION_COUNT; version++) {
            id[0] = version;
            write_copy(folder, recording->build_ids[version], bytes, size);
        }
    }
}
