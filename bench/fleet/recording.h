/* The real CPU samples of one program, from which a fleet's profiles are drawn. */
#ifndef FIELDPROF_BENCH_FLEET_RECORDING_H
#define FIELDPROF_BENCH_FLEET_RECORDING_H

#include "server/profile/profile.h"

#define VERSION_COUNT 5

struct recording {
    char *product;
    struct call_tree *tree;
    GArray *samples;     /* uint32_t nodes */
    GHashTable *modules; /* build id to path */
    /* The program itself has another build id in each version. Its libraries stay the same. */
    uint32_t program;
    char *build_ids[VERSION_COUNT];
    char *program_path;
};

/* Reads a folder that bench/fleet/record made. Each function ends the program on failure. */
struct recording *recording_load(const char *folder);

/* Gives every frame its function's name, as a pprof file has. */
void recording_name_frames(struct recording *recording);

/* Writes the libraries, and a copy of the program under each version's build id. */
void recording_write_symbols(const struct recording *recording, const char *folder);

#endif
