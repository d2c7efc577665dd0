/* The profiles that wait in one folder, which a product's processes share.
 *
 *     ID.PID.draft                 being written
 *     ID.PID.open                  a checkpoint: whole, but PID may still replace it
 *     TIME-SIZE-ID[-COUNT...].fpu  ready to send
 *
 * The last two are each a valid upload. A profile moves down this list by renaming, so a kill
 * leaves it in exactly one state, and nobody takes a lock that a stopped process could keep.
 * Whoever removes a file answers for counting it, and for the losses that it was to report: the
 * COUNTs, by reason. So the names alone are enough to keep the cap, without stat() or the heap.
 * Failures are negative errno values. */
#ifndef FIELDPROF_CLIENT_DELIVERY_SPOOL_H
#define FIELDPROF_CLIENT_DELIVERY_SPOOL_H

#include "client/base/array.h"
#include "client/delivery/envelope.h"
#include "client/delivery/settings.h"

#define SPOOL_READY_SUFFIX ".fpu"
#define SPOOL_CHECKPOINT_SUFFIX ".open"
#define SPOOL_NAME_SIZE 152

/* Listing this many takes about half a millisecond, which a host may pay as it exits. */
#define SPOOL_FILE_LIMIT 2000

/* A cap of this size turns the limit on files off too. */
#define SPOOL_UNLIMITED UINT64_MAX

struct spool_entry {
    char name[SPOOL_NAME_SIZE];
    size_t size;
};

struct spool_listing {
    ARRAY_OF(struct spool_entry) entries; /* oldest first; the caller frees it */
    bool incomplete;                      /* memory ran out */
};

/* Adds a profile, pushing out the oldest where the cap demands it. Unless it is a checkpoint,
 * the profile takes along the losses counted so far. */
int spool_put(const struct settings *settings, const uint8_t id[WIRE_PROFILE_ID_SIZE],
              const void *profile, size_t size, bool checkpoint);

/* Lists what is ready, after taking over what dead processes left. */
struct spool_listing spool_list(int folder);

/* Moves the product's profiles that were taken with no URL into its collector's folder. */
void spool_take_unaddressed(const struct settings *settings);

/* Removes a profile that will never arrive. Counts it, and the losses that it was to report.
 * False if it is still there. */
bool spool_discard(int folder, const struct spool_entry *entry, enum loss_reason reason);

int spool_install_id(const struct settings *settings, uint8_t id[DELIVERY_INSTALL_ID_SIZE]);

#endif
