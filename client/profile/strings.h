/* A table of distinct strings, numbered from 1. All zeros is an empty one. */
#ifndef FIELDPROF_CLIENT_PROFILE_STRINGS_H
#define FIELDPROF_CLIENT_PROFILE_STRINGS_H

#include <protobuf-c/protobuf-c.h>

#include "client/base/array.h"
#include "client/base/map.h"

struct strings {
    ARRAY_OF(ProtobufCBinaryData) texts;
    struct map numbers;
    struct arena bytes;
};

/* Copies the text if it is new. Returns 0 if memory ran out. */
uint32_t strings_add(struct strings *strings, const char *text, size_t size);

void strings_free(struct strings *strings);

#endif
