/* The border that every profile crosses on its way into the store. */
#ifndef FIELDPROF_PROFILE_VALIDATE_H
#define FIELDPROF_PROFILE_VALIDATE_H

#include "server/profile/error.h"
#include "server/profile/profile.h"

#define MAX_STACK_DEPTH 100000
#define MAX_NAME_BYTES 65536
#define MAX_LABELS 128
#define MAX_LABEL_NAME_BYTES 256
#define MAX_LABEL_VALUE_BYTES 4096
#define MAX_METRICS 64
#define MAX_LANES 200000
#define MAX_LOSSES 256
/* Of one metric in one profile, and of any time within one: 104 days, exact in a double. */
#define MAX_TOTAL (INT64_C(1) << 53)

/* Checks references and limits, naming the first fault. Also makes the profile regular: labels
 * become valid UTF-8, an empty stack becomes FRAME_NO_STACK, and a lane with no `samples` column
 * gets one of ones. A frame's and a metric's text is valid UTF-8 already, by call_tree_text(). */
bool profile_validate(struct profile *profile, GError **error);

#endif
