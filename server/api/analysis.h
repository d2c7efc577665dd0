/* What the operations of analysis.c share. */
#ifndef FIELDPROF_API_ANALYSIS_H
#define FIELDPROF_API_ANALYSIS_H

#include "server/analysis/diff.h"
#include "server/api/reply.h"
#include "server/api/request.h"

/* Each is a struct operation's `run`. */
typedef bool analysis_answer(struct store *store, const struct api_request *request,
                             struct api_reply *reply, GError **error);

analysis_answer answer_landmarks;
analysis_answer answer_spread;
analysis_answer answer_peers;
analysis_answer answer_diff;
analysis_answer answer_regressions;
analysis_answer answer_markers;
analysis_answer answer_flow;

/* A reader of profiles that can't fail, and keeps none. */
struct reading {
    unsigned parts;
    /* Sees each profile's head, and returns whether to read the rest. NULL wants all. */
    bool (*wants)(const struct profile *head, void *context);
    void (*take)(const struct profile *profile, void *context);
    void *context;
};

/* The profiles' stacks lie in the snapshot's tree for GROUP_BY_NAME. */
bool read_profiles_of(struct snapshot *snapshot, const struct selection *selection,
                      const struct reading *reading, GError **error);

/* query_overview(), which also settles the selection's metric. It then points into the result. */
struct overview *settle_metric(struct snapshot *snapshot, struct selection *selection,
                               GError **error);

/* Adds `enough_data` and an empty list of `notes` to an object, and returns it. */
json_t *answer_start(json_t *head, bool enough_data);

void answer_note(json_t *answer, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Says so if the answer rests on fewer profiles than were selected. */
void answer_note_subset(json_t *answer, size_t used, int64_t selected);

/* Says that these modules' code was not compared, unless that is NULL. */
void answer_note_unnamed(json_t *answer, const char *modules);

/* The rest return new references. A whole number is written as one, and NaN as null. */
json_t *reply_number(double number);
json_t *reply_occurrence_labels(const struct occurrence *occurrence);
json_t *reply_change_kind(enum change_kind kind);
json_t *reply_measure(enum measure measure);
json_t *reply_occurrence_kind(enum occurrence_kind kind);
json_t *reply_change(const struct change *change);

/* The selector that `selector` (or NULL) and `name="value"` make together, for each of the labels;
 * an empty value asks that there be no such label. The caller frees it. */
char *selector_text(const struct selector *selector, const struct label *labels, size_t count);

#endif
