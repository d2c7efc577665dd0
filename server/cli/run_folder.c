#include "server/cli/run_folder.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#define FOLDER_MODE 0700
#define RUN_PREFIX "run-"
#define DESTINATION_HASH_DIGITS 16

/* As the reporter's spool names them. */
#define READY_SUFFIX ".fpu"
#define CHECKPOINT_SUFFIX ".open"
#define MODULES_FILE "modules"

/* The dot keeps fieldprof-flush from taking it for a product's. */
static char *destination_folder(const char *destination)
{
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, destination, -1);

    return g_strdup_printf("%s/fieldprof/.runs/%.*s", g_get_user_state_dir(),
                           DESTINATION_HASH_DIGITS, hash);
}

static struct run_folder *lock_folder(const char *path)
{
    int lock = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC | O_NOFOLLOW);

    if (lock < 0)
        return NULL;
    if (flock(lock, LOCK_EX | LOCK_NB) != 0) {
        close(lock);
        return NULL;
    }

    struct run_folder *folder = g_new(struct run_folder, 1);

    *folder = (struct run_folder){g_canonicalize_filename(path, NULL), lock, false};
    return folder;
}

/* It gets the name that other runs look for only once it is locked. */
static struct run_folder *make_in(const char *parent)
{
    g_autofree char *draft = g_build_filename(parent, "fieldprof-XXXXXX", NULL);
    g_autoptr(RunFolder) folder = NULL;

    if (g_mkdir_with_parents(parent, FOLDER_MODE) != 0 || !g_mkdtemp(draft) ||
        !(folder = lock_folder(draft)))
        return NULL;

    g_autofree char *unique = g_uuid_string_random();
    g_autofree char *name = g_strconcat(RUN_PREFIX, unique, NULL);

    g_free(folder->path);
    g_autofree char *absolute_parent = g_canonicalize_filename(parent, NULL);

    folder->path = g_build_filename(absolute_parent, name, NULL);
    return rename(draft, folder->path) == 0 ? g_steal_pointer(&folder) : NULL;
}

struct run_folder *run_folder_new(const char *destination, GError **error)
{
    g_autofree char *parent = destination_folder(destination);
    struct run_folder *folder = make_in(parent);

    /* As in a container with no home. */
    if (!folder && (folder = make_in(g_get_tmp_dir())))
        folder->temporary = true;
    if (!folder)
        set_error(error, ERROR_INTERNAL, "cannot make a folder in %s or %s: %s", parent,
                  g_get_tmp_dir(), g_strerror(errno));
    return folder;
}

GPtrArray *run_folders_left(const char *destination)
{
    GPtrArray *folders = g_ptr_array_new_with_free_func((GDestroyNotify)run_folder_free);
    g_autofree char *parent = destination_folder(destination);
    g_autoptr(GDir) listing = g_dir_open(parent, 0, NULL);
    const char *name = NULL;

    while (listing && (name = g_dir_read_name(listing))) {
        g_autofree char *path = g_build_filename(parent, name, NULL);
        struct run_folder *folder = g_str_has_prefix(name, RUN_PREFIX) ? lock_folder(path) : NULL;

        if (folder)
            g_ptr_array_add(folders, folder);
    }
    return folders;
}

static FTS *walk(const struct run_folder *folder)
{
    char *roots[] = {folder->path, NULL};

    return fts_open(roots, FTS_PHYSICAL | FTS_NOCHDIR | FTS_XDEV, NULL);
}

GPtrArray *run_folder_profiles(const struct run_folder *folder)
{
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    FTS *files = walk(folder);

    for (const FTSENT *file = NULL; files && (file = fts_read(files));)
        if (file->fts_info == FTS_F && (g_str_has_suffix(file->fts_name, READY_SUFFIX) ||
                                        g_str_has_suffix(file->fts_name, CHECKPOINT_SUFFIX)))
            g_ptr_array_add(paths, g_strdup(file->fts_path));
    if (files)
        fts_close(files);
    return paths;
}

GHashTable *run_folder_modules(const struct run_folder *folder)
{
    GHashTable *paths = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autofree char *list_path = g_build_filename(folder->path, MODULES_FILE, NULL);
    g_autofree char *list = NULL;
    gsize size = 0;

    g_file_get_contents(list_path, &list, &size, NULL);
    for (size_t at = 0; at < size; at += strlen(list + at) + 1)
        g_hash_table_add(paths, g_strdup(list + at));
    return paths;
}

void run_folder_remove(const struct run_folder *folder)
{
    FTS *files = walk(folder);

    for (const FTSENT *file = NULL; files && (file = fts_read(files));)
        if (file->fts_info != FTS_D)
            remove(file->fts_path);
    if (files)
        fts_close(files);
}

void run_folder_free(struct run_folder *folder)
{
    close(folder->lock);
    g_free(folder->path);
    g_free(folder);
}
