/* The folder that one run's processes report into.
 *
 * It lies in the user's state folder, beside the others for the same destination, and is locked
 * while its run lasts. One that is left unlocked was never delivered, and a later run delivers it.
 */
#ifndef FIELDPROF_CLI_RUN_FOLDER_H
#define FIELDPROF_CLI_RUN_FOLDER_H

#include "server/profile/error.h"

struct run_folder {
    char *path;
    int lock;
    bool temporary; /* there is no state folder, so later runs will not find it */
};

/* `destination` is a URL, or a database's absolute path. */
struct run_folder *run_folder_new(const char *destination, GError **error);

/* The folders that earlier runs left for the destination, now locked. The array frees them. */
GPtrArray *run_folders_left(const char *destination);

/* The paths of the profiles in it, checkpoints too. The array frees them. */
GPtrArray *run_folder_profiles(const struct run_folder *folder);

/* The paths of the modules that its processes loaded, as a set. */
GHashTable *run_folder_modules(const struct run_folder *folder);

void run_folder_remove(const struct run_folder *folder);

/* Unlocks it, and leaves it on disk. */
void run_folder_free(struct run_folder *folder);

typedef struct run_folder RunFolder;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RunFolder, run_folder_free)

#endif
