/* The tables of a profile being encoded. They get only what its samples and markers refer to. */
#ifndef FIELDPROF_CLIENT_PROFILE_TABLES_H
#define FIELDPROF_CLIENT_PROFILE_TABLES_H

#include "client/profile/window.h"

/* Start with all zeros but `window` and `arena`. If memory runs out, the arena is marked failed. */
struct tables {
    struct window *window;
    struct arena *arena;
    ARRAY_OF(uint32_t) node_numbers; /* by the window's index, or 0 */
    ARRAY_OF(uint32_t) node_parent_distance;
    ARRAY_OF(uint32_t) node_frame;
    ARRAY_OF(uint64_t) frames;
    ARRAY_OF(uint32_t) label_sets;
    struct map frame_numbers;
    struct map label_set_numbers;
    struct strings strings;
};

/* Each takes the window's number, and returns the profile's. */
uint32_t tables_node(struct tables *tables, uint32_t node);
uint32_t tables_label_set(struct tables *tables, uint32_t labels);

/* Sets the profile's tables, which hold until tables_free(). `on_module` may be NULL. */
void tables_export(struct tables *tables, Fieldprof__Wire__Profile *profile,
                   void (*on_module)(uint32_t number));

void tables_free(struct tables *tables);

#endif
