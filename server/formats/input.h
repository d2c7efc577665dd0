/* What every format's reader is given, and what it leaves. */
#ifndef FIELDPROF_FORMATS_INPUT_H
#define FIELDPROF_FORMATS_INPUT_H

#include "server/profile/error.h"
#include "server/profile/profile.h"

#define MAX_PROFILES_PER_INPUT 20000

struct input {
    const char *data; /* unpacked; not ended by a NUL */
    size_t size;
    /* Bytes that its profiles and a reader's tables may still take. Whatever grows with the input
     * is charged as it grows, since two bytes of a file can stand for fifty of memory. */
    size_t memory_left;
    bool exhausted;
    /* Bytes that references may still stand for. Tables that refer to each other could otherwise
     * multiply a small file into hours of hashing and copying. */
    size_t repeats_left;
    uint32_t charged_nodes, charged_frames; /* of the latest profile's tree */

    GPtrArray *profiles; /* struct profile */
    GPtrArray *notes;    /* text: whatever was not taken just as it was written */
    int64_t send_ns;     /* the sender's clock as it sent this, or 0 */
};

/* A sample's share of a lane with one column, and with the one that validation adds. */
#define SAMPLE_BYTES 32
/* What a label takes beyond its text. */
#define LABEL_BYTES 96

/* Once it has failed it always does, so code that can't fail may leave that to a later call. */
bool input_spend(struct input *input, size_t bytes, GError **error);

/* The same, and for the nodes and frames that the latest profile has gained since the last call. */
bool input_spend_with_tree(struct input *input, size_t bytes, GError **error);

bool input_repeat(struct input *input, size_t bytes, GError **error);

/* Fails for text too long to be a name. Call it before copying the text. */
bool check_name_length(size_t length, GError **error);

/* call_tree_text() for the latest profile, within that limit and the budget; or NULL. */
const char *input_text(struct input *input, const char *text, size_t length, GError **error);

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
