/* A bounded table that numbers texts. Any thread may add to it, without a lock or the heap, and
 * nothing ever leaves it. All zeros is an empty one. */
#ifndef FIELDPROF_CLIENT_MARKERS_NAMES_H
#define FIELDPROF_CLIENT_MARKERS_NAMES_H

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

/* Numbers are below this. */
#define NAMES_LIMIT 1025
#define NAMES_BUCKET_COUNT 2048
#define NAMES_BYTES_LIMIT (96 * 1024)

struct names {
    atomic_uint count;
    atomic_uint bytes_used;
    _Atomic uint16_t buckets[NAMES_BUCKET_COUNT];
    struct name_place {
        uint32_t offset;
        uint32_t size;
    } places[NAMES_LIMIT];
    char bytes[NAMES_BYTES_LIMIT];
};

/* The number of these bytes, counting from 1, or 0 if the table is full. */
uint32_t names_number(struct names *names, const char *bytes, size_t size);

const char *names_bytes(const struct names *names, uint32_t number, size_t *size);

#endif
