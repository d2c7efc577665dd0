/* What the parts of the Firefox Profiler's writer share. */
#ifndef FIELDPROF_FORMATS_FIREFOX_WRITE_H
#define FIELDPROF_FORMATS_FIREFOX_WRITE_H

#include "server/formats/export.h"
#include "server/formats/extract.h"
#include "server/formats/json_out.h"

struct firefox {
    const struct export *export;
    struct json_out *out;
    struct extract *extract;
    struct string_table *strings;
    struct string_table *categories; /* 0 is the viewer's own grey one */
    GHashTable *schemas;             /* a marker's name to a table from key to format */
    GStringChunk *text;              /* for strings made here */

    /* The profile being written, and how far its markers have been. */
    const struct profile *profile;
    int64_t origin_ns; /* its start on the file's timeline */
    guint next_marker, next_value, next_flow_end;
};

/* The viewer's stack for a node, or -1 for the empty one. */
int64_t firefox_stack(struct firefox *firefox, uint32_t node);

/* Threads must come in order. */
void firefox_write_markers(struct firefox *firefox, uint32_t thread);
void firefox_write_schemas(struct firefox *firefox);

#endif
