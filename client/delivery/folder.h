/* The spool's folders, and whole files in them.
 *
 *     ROOT/PRODUCT/.install         the install id
 *     ROOT/PRODUCT/COLLECTOR/...    profiles (see spool.h), and the collector's advice
 *
 * Failures are negative errno values. */
#ifndef FIELDPROF_CLIENT_DELIVERY_FOLDER_H
#define FIELDPROF_CLIENT_DELIVERY_FOLDER_H

#include <sys/types.h>
#include <sys/uio.h>

#include "client/delivery/settings.h"

/* Returns a descriptor of the product's folder. One that belongs to another user is refused. */
int folder_open_product(const struct settings *settings, bool create);

/* Returns a descriptor of a folder inside another. */
int folder_open_inside(int parent, const char *name, bool create);

/* Returns a descriptor of the folder for this product and collector. */
int folder_open_collector(const struct settings *settings, bool create);

/* Calls `visit` with each name but "." and "..". */
void folder_visit(int folder, void (*visit)(int folder, const char *name, void *context),
                  void *context);

/* Creates a file from these parts, or leaves none. */
int folder_write(int folder, const char *name, const struct iovec *parts, int count);

/* Gives a file its whole content at once. Unless `replace` is set, an existing file is -EEXIST. */
int folder_publish(int folder, const char *name, const void *bytes, size_t size, bool replace);

/* Reads a file of exactly `size` bytes. Any other size is -EBADMSG. */
int folder_read(int folder, const char *name, void *bytes, size_t size);

/* Removes the product's folder with all that it holds. */
void folder_erase_product(const struct settings *settings);

#endif
