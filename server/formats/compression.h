/* Compression, known by content. Any thread. */
#ifndef FIELDPROF_FORMATS_COMPRESSION_H
#define FIELDPROF_FORMATS_COMPRESSION_H

#include "server/profile/error.h"

/* Undoes zstd, gzip or xz, each of any number of concatenated frames, and twice over, as when a
 * transport compresses a compressed file. Other bytes come back as they are. Fails with
 * ERROR_TOO_LARGE beyond `limit` bytes. Returns a new reference. */
GBytes *unpack(GBytes *packed, size_t limit, GError **error);

GBytes *pack_gzip(const void *data, size_t size);
GBytes *pack_zstd(const void *data, size_t size);

#endif
