/* The labels and metrics that the wire format's enums stand for. */
#ifndef FIELDPROF_FORMATS_WIRE_NAMES_H
#define FIELDPROF_FORMATS_WIRE_NAMES_H

#include "proto/wire.h"
#include "server/profile/profile.h"

struct wire_enum {
    const char *label;
    const char *const *names; /* by value; "" for a value that sets no label */
    int count;
};

extern const struct wire_enum wire_process, wire_thread, wire_trigger, wire_wait;

/* A value from a later release is kept as its number. */
void wire_enum_to_label(const struct wire_enum *kind, int value, struct labels *labels);

/* The inverse, which removes the label. Returns 0 and leaves it if no value stands for it. */
int wire_enum_from_label(const struct wire_enum *kind, struct labels *labels);

/* A profile read from the wire has these metrics, under these numbers. */
enum wire_metric {
    WIRE_CPU,
    WIRE_BLOCKED,
    WIRE_IDLE,
    WIRE_SAMPLES,
    WIRE_METRIC_COUNT
};

extern const struct metric wire_metrics[WIRE_METRIC_COUNT];

#endif
