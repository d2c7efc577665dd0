/* A V8 .cpuprofile of either generation, as its file spells it out. */
#ifndef FIELDPROF_FORMATS_CPUPROFILE_H
#define FIELDPROF_FORMATS_CPUPROFILE_H

#include "server/formats/input.h"

#define V8_IDLE "(idle)"
#define V8_NO_ID INT64_MIN
#define V8_NO_ROW UINT32_MAX

struct v8_node {
    int64_t id;
    int64_t parent_id;
    int64_t hits;
    size_t offset;
    uint32_t parent_row;
    uint32_t frame;
};

struct v8_child {
    int64_t id;
    uint32_t parent_row;
};

struct v8_file {
    bool old;         /* a nested `head`, with its start and end in seconds */
    GArray *nodes;    /* struct v8_node, the root first */
    GArray *children; /* struct v8_child */
    GArray *samples;  /* int64_t: node ids */
    GArray *times;    /* double: timeDeltas, or an old file's timestamps; microseconds */
    size_t samples_offset;
    double start, end;
    bool has_hits;
};

/* Adds the nodes' frames to `tree`. The file needs clearing even if it fails. */
bool v8_file_parse(struct input *input, struct call_tree *tree, struct v8_file *file,
                   GError **error);
void v8_file_clear(struct v8_file *file);

typedef struct v8_file V8File;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(V8File, v8_file_clear)

#endif
