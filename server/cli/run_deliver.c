#include "server/cli/run_deliver.h"

#include "server/cli/output.h"
#include "server/cli/symbols.h"
#include "server/formats/import.h"
#include "server/symbols/elf_file.h"

#include <unistd.h>

#define BATCH_BYTES ((size_t)1 << 20)

static GBytes *read_file(const char *path, GError **error)
{
    char *bytes = NULL;
    gsize size = 0;

    return g_file_get_contents(path, &bytes, &size, error) ? g_bytes_new_take(bytes, size) : NULL;
}

/* Adds the modules that have frames to `modules`, from build id to base name. */
static void note_profile(const struct profile *profile, GHashTable *modules, GHashTable *installs)
{
    const struct call_tree *tree = profile->tree;
    g_autofree bool *seen = g_new0(bool, tree->module_count + 1);
    const char *install = labels_get(&profile->labels, "install");

    for (uint32_t i = 0; i < tree->frame_count; i++) {
        uint32_t number = tree->frames[i].module;

        if (number != NO_MODULE && !seen[number] && *tree->modules[number].build_id)
            g_hash_table_insert(modules, g_strdup(tree->modules[number].build_id),
                                g_strdup(tree->modules[number].name));
        seen[number] = true;
    }
    if (*install)
        g_hash_table_add(installs, g_strdup(install));
}

/* Leaves in `paths` only the files that can be read. */
static void survey(GPtrArray *paths, GHashTable *modules, GHashTable *installs)
{
    for (guint i = paths->len; i-- > 0;) {
        g_autoptr(GError) error = NULL;
        g_autoptr(GBytes) bytes = read_file(paths->pdata[i], &error);
        g_autoptr(Import) import = bytes ? import_read(bytes, NULL, 0, &error) : NULL;

        if (!import) {
            print_notice("a profile is damaged: %s", error->message);
            g_ptr_array_remove_index_fast(paths, i);
        }
        for (guint j = 0; import && j < import->profiles->len; j++)
            note_profile(import->profiles->pdata[j], modules, installs);
    }
}

/* Names can't tell which file was which: a run may load two called a.out. */
static void find_module_paths(const struct run_folder *folder, GHashTable *modules)
{
    g_autoptr(GHashTable) paths = run_folder_modules(folder);
    GHashTableIter each;
    void *path = NULL;

    for (g_hash_table_iter_init(&each, paths); g_hash_table_iter_next(&each, &path, NULL);) {
        g_autoptr(ElfFile) file = elf_file_open(path, NULL);

        if (file && file->build_id && g_hash_table_contains(modules, file->build_id))
            g_hash_table_insert(modules, g_strdup(file->build_id), g_strdup(path));
    }
}

static bool is_refused_for_good(const GError *error)
{
    return error->domain == FIELDPROF_ERROR &&
           (error->code == ERROR_BAD_INPUT || error->code == ERROR_TOO_LARGE ||
            error->code == ERROR_UNPROCESSABLE);
}

/* Posts files from the first on, until the batch is full. Sets `count` to how many that was. */
static bool post_batch(struct client *client, char **paths, size_t *count, GError **error)
{
    g_autoptr(GByteArray) batch = g_byte_array_new();
    size_t taken = 0;

    for (; taken < *count && batch->len < BATCH_BYTES; taken++) {
        g_autoptr(GBytes) bytes = read_file(paths[taken], error);

        if (!bytes)
            return false;
        g_byte_array_append(batch, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
    }
    *count = taken;

    g_autoptr(GBytes) body = g_byte_array_free_to_bytes(g_steal_pointer(&batch));
    struct call call = {.method = "POST",
                        .path = "profiles",
                        .body = body,
                        .content_type = "application/octet-stream"};
    json_auto_t *reply = client_json(client, &call, error);

    return reply && (member_integer(reply, "stored") + member_integer(reply, "duplicates") ==
                         (int64_t)taken ||
                     refuse(error, ERROR_UNAVAILABLE, "%s did not account for every profile",
                            client_place(client)));
}

static bool post_all(struct client *client, const GPtrArray *paths, size_t *delivered,
                     GError **error)
{
    /* One bad profile has its whole batch refused, so those before this go one at a time. */
    size_t singly_until = 0;

    for (size_t first = 0; first < paths->len;) {
        g_autoptr(GError) failure = NULL;
        size_t count = first < singly_until ? 1 : paths->len - first;

        if (post_batch(client, (char **)paths->pdata + first, &count, &failure)) {
            *delivered += count;
        } else if (!is_refused_for_good(failure)) {
            g_propagate_error(error, g_steal_pointer(&failure));
            return false;
        } else if (count > 1) {
            singly_until = first + count;
            continue;
        } else {
            print_notice("a profile was refused: %s", failure->message);
        }
        for (; count > 0; count--)
            unlink(paths->pdata[first++]);
    }
    return true;
}

bool run_deliver(struct client *client, const struct run_folder *folder,
                 struct run_delivery *delivery, GError **error)
{
    g_autoptr(GPtrArray) paths = run_folder_profiles(folder);
    g_autoptr(GHashTable) modules = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autoptr(GError) symbols_failure = NULL;

    if (!delivery->installs)
        delivery->installs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    survey(paths, modules, delivery->installs);
    find_module_paths(folder, modules);
    /* Symbols go first, so that the profiles are named as they are stored. */
    if (g_hash_table_size(modules))
        hand_over_symbols(client, modules, &symbols_failure);
    if (!post_all(client, paths, &delivery->profiles, error))
        return false;
    if (symbols_failure)
        print_notice("symbols were not added: %s", symbols_failure->message);
    run_folder_remove(folder);
    return true;
}

void run_delivery_clear(struct run_delivery *delivery)
{
    g_clear_pointer(&delivery->installs, g_hash_table_unref);
}
