/* Names frames: as they are first stored, and again when better symbols come. */
#ifndef FIELDPROF_STORE_NAMING_H
#define FIELDPROF_STORE_NAMING_H

#include "server/store/writer.h"

/* Inserts a frame, under its own name or the one that its module's symbols give. */
int64_t naming_insert_frame(struct transaction *transaction, const struct frame *frame,
                            const struct module *module, uint32_t module_row);

/* Keeps the table if it outranks the stored one, and marks its frames for renaming. */
bool naming_add_symbols(struct transaction *transaction, const char *build_id, uint32_t rank,
                        const GString *compressed);

/* The table in a row of `symbols`. */
GBytes *naming_unpack_symbols(struct database *database, struct blob compressed);

/* Renames the marked frames, in transactions short enough for ingest to go on between them. */
bool naming_catch_up(struct writer *writer, GError **error);

#endif
