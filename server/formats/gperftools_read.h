/* A gperftools profile knows its modules only by path, which symbols can't go by. */
#ifndef FIELDPROF_FORMATS_GPERFTOOLS_READ_H
#define FIELDPROF_FORMATS_GPERFTOOLS_READ_H

#include <glib.h>
#include <stdint.h>

/* The build id of a file that was mapped, or NULL. The caller frees it. */
typedef char *build_id_finder(const char *path, uint64_t inode, void *context);

/* The profile with its modules' build ids written in. Any other file comes back as it is. Returns
 * a new reference. */
GBytes *gperftools_add_build_ids(GBytes *file, build_id_finder *find, void *context);

#endif
