/* What every format's reader is given, and what it leaves. */
#ifndef FIELDPROF_FORMATS_INPUT_H
#define FIELDPROF_FORMATS_INPUT_H

#include "server/profile/error.h"
#include "server/profile/profile.h"

#define MAX_PROFILES_PER_INPUT 20000

struct input {
    const char *data; /* unpacked; not ended by a NUL */
    size_t size;
    /* Bytes that the input may still make us allocate or copy beyond what it spells out. Tables
     * that refer to each other could otherwise multiply a small file into a huge profile. */
    size_t budget;

    GPtrArray *profiles; /* struct profile */
    GPtrArray *notes;    /* text: whatever was not taken just as it was written */
    int64_t send_ns;     /* the sender's clock as it sent this, or 0 */
};

bool input_spend(struct input *input, size_t bytes, GError **error);

/* Adds an empty profile, which the input owns. */
struct profile *input_add_profile(struct input *input, GError **error);

void input_note(struct input *input, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* profile_lane(), charging a new lane to the budget. */
struct lane *input_lane(struct input *input, struct profile *profile, uint32_t thread,
                        const struct labels *labels, const uint32_t *metrics, size_t metric_count,
                        bool timed, GError **error);

/* labels_set() for text that may hold any bytes, within the limits and the budget. */
bool input_set_label(struct input *input, struct labels *labels, const char *name,
                     size_t name_length, const char *value, size_t value_length, GError **error);

uint32_t samples_metric(struct profile *profile);

#endif
