/* Reads memory that another thread may unmap at any moment, by having the kernel copy it through a
 * pipe. For the reporter's thread only. */
#ifndef FIELDPROF_CLIENT_UNWIND_COPIER_H
#define FIELDPROF_CLIENT_UNWIND_COPIER_H

#include "client/unwind/reader.h"

struct copier {
    unsigned char block[READER_BLOCK];
};

/* Call once on each new reporter's thread. If it fails, so does every copy. */
void copier_open(void);

/* A reader that keeps its window in `copier`. */
struct reader copier_reader(struct copier *copier);

bool copier_copy(void *out, uintptr_t address, size_t size);

#endif
