/* Removes the stacks, frames, names and labels that no profile uses, and gives the space back. */
#ifndef FIELDPROF_STORE_SWEEP_H
#define FIELDPROF_STORE_SWEEP_H

#include "server/store/instance.h"

/* Reads every profile, on the caller's thread. Only one sweep may run at a time. */
bool sweep(struct store *store, GError **error);

/* Shortens the file by its free pages, a little per transaction. */
bool release_free_pages(struct writer *writer, GError **error);

#endif
