/* What the parts of the wire format's writer share. */
#ifndef FIELDPROF_FORMATS_WIRE_WRITE_H
#define FIELDPROF_FORMATS_WIRE_WRITE_H

#include "server/formats/arena.h"
#include "server/formats/extract.h"
#include "server/formats/wire_names.h"

struct wire_writer {
    const struct profile *profile;
    struct arena *arena;
    struct extract *extract;
    struct string_table *strings;
    GPtrArray *label_sets;
    Fieldprof__Wire__Profile *message;
};

/* Gives a repeated field room for `count` rows, for PUSH_CELL to fill. */
#define RESERVE_COLUMN(writer, message, column, count)                                             \
    ((message)->column = arena_allocate((writer)->arena, (count) * sizeof *(message)->column))
#define PUSH_CELL(message, column, value) ((message)->column[(message)->n_##column++] = (value))

/* The wire's number for one of the profile's nodes. */
uint32_t wire_node_number(struct wire_writer *writer, uint32_t node);

/* Fills in the sites, and the markers of the threads that the message already has. */
void wire_write_markers(struct wire_writer *writer);

#endif
