#include "server/api/analysis.h"

#include <inttypes.h>
#include <math.h>

static bool wants_profile(const struct profile *head, void *context)
{
    const struct reading *reading = context;

    return !reading->wants || reading->wants(head, reading->context);
}

static bool take_profile(struct profile **profile, void *context, GError **error)
{
    const struct reading *reading = context;

    (void)error;
    reading->take(*profile, reading->context);
    return true;
}

bool read_profiles_of(struct snapshot *snapshot, const struct selection *selection,
                      const struct reading *reading, GError **error)
{
    struct visit visit = {
        .parts = reading->parts,
        .grouping = GROUP_BY_NAME,
        .wants = wants_profile,
        .on_profile = take_profile,
        .context = (void *)reading,
    };

    return snapshot_visit(snapshot, selection, &visit, error);
}

struct overview *settle_metric(struct snapshot *snapshot, struct selection *selection,
                               GError **error)
{
    struct overview *overview = query_overview(snapshot, selection, error);

    if (overview)
        selection->metric = overview->metric->name;
    return overview;
}

json_t *answer_start(json_t *head, bool enough_data)
{
    json_object_update_new(head, json_pack("{sb s[]}", "enough_data", enough_data, "notes"));
    return head;
}

void answer_note(json_t *answer, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    json_array_append_new(json_object_get(answer, "notes"), json_vsprintf(format, arguments));
    va_end(arguments);
}

void answer_note_subset(json_t *answer, size_t used, int64_t selected)
{
    json_object_set_new(answer, "used", json_integer((json_int_t)used));
    if ((int64_t)used < selected) {
        answer_note(answer, "This rests on a random subset: %zu of the %" PRId64 " profiles.", used,
                    selected);
    }
}

void answer_note_unnamed(json_t *answer, const char *modules)
{
    if (modules) {
        answer_note(answer,
                    "Symbols are missing for %s, and addresses can't be compared between builds. "
                    "That code's time counts as its callers'; see `fieldprof symbols missing`.",
                    modules);
    }
}

json_t *reply_number(double number)
{
    if (!isfinite(number))
        return json_null();
    return number == rint(number) && fabs(number) < 0x1p63 ? json_integer((json_int_t)number)
                                                           : json_real(number);
}

json_t *reply_occurrence_labels(const struct occurrence *occurrence)
{
    g_auto(Labels) labels = {0};

    labels_unpack(&labels, occurrence->labels, occurrence->labels_size - 1);
    return reply_labels(&labels);
}

json_t *reply_change_kind(enum change_kind kind)
{
    static const char *const names[] = {
        [CHANGE_CAUSE] = "cause",         [CHANGE_MOVED] = "moved", [CHANGE_MIX] = "mix",
        [CHANGE_INHERITED] = "inherited", [CHANGE_NONE] = "none",
    };

    return json_string(names[kind]);
}

json_t *reply_measure(enum measure measure)
{
    return json_string(measure == MEASURE_SELF ? "self" : "total");
}

json_t *reply_occurrence_kind(enum occurrence_kind kind)
{
    static const char *const names[] = {
        [OCCURRENCE_PROFILE] = "profile",
        [OCCURRENCE_RUN] = "run",
        [OCCURRENCE_WINDOW] = "window",
    };

    return json_string(names[kind]);
}

static void append_matcher(GString *text, const char *name, const char *operator,
                           const char * value)
{
    g_string_append_printf(text, "%s%s%s\"", text->len ? "," : "", name, operator);
    for (; *value; value++) {
        if (*value == '"' || *value == '\\' || *value == '\n')
            g_string_append_c(text, '\\');
        g_string_append_c(text, *value == '\n' ? 'n' : *value);
    }
    g_string_append_c(text, '"');
}

char *selector_text(const struct selector *selector, const struct label *labels, size_t count)
{
    static const char *const operators[2][2] = {{"=", "!="}, {"=~", "!~"}};
    GString *text = g_string_new(NULL);

    for (size_t i = 0; i < count; i++)
        append_matcher(text, labels[i].name, "=", labels[i].value);
    for (size_t i = 0; selector && i < selector->count; i++) {
        const struct matcher *matcher = &selector->matchers[i];
        bool settled = false;

        for (size_t j = 0; j < count; j++)
            settled |= g_str_equal(labels[j].name, matcher->name) && *labels[j].value;
        if (!settled) {
            append_matcher(text, matcher->name,
                           operators[matcher->pattern != NULL][matcher->negated], matcher->value);
        }
    }
    return g_string_free(text, false);
}

static const struct parameter landmark_parameters[] = {
    {"min", "AMOUNT",
     "What each of two callees must take: a number in the metric's unit, a time such as 50ms, or "
     "a share of the profile such as 2% (the default)"},
    {0},
};

static const struct parameter spread_parameters[] = {
    {"function", "FUNCTION", "The function; without one, each profile's total"},
    {"self", NULL, "Leave out the time of what the function calls"},
    {0},
};

static const struct parameter peer_parameters[] = {
    {"id", "ID", "The profile"},
    {"q", "SELECTOR", "Its peers; by default those of its product, version, process and trigger"},
    {"metric", "NAME", "What to compare: cpu (the default), blocked, wall, samples..."},
    {"from", "TIME", "Peers that start at this time or later"},
    {"until", "TIME", "Peers that start before this time"},
    {"marker", "NAME", "Only the time inside markers of this name"},
    {0},
};

static const struct parameter diff_parameters[] = {
    {"base", "SELECTOR", "The profiles to compare against"},
    {"base_from", "TIME", "The base's start of range, if it has a range of its own"},
    {"base_until", "TIME", "The base's end of range, if it has a range of its own"},
    {"fail_over", "PERCENT", "Fail for a significant regression of more than this percentage"},
    {"nodes", "N", "Add a differential flame graph of this many nodes"},
    {0},
};

static const struct parameter regression_parameters[] = {
    {"sample", "N", "Compare this many profiles of each version; 0 for all that fit in memory"},
    {0},
};

static const struct parameter marker_parameters[] = {
    {"q", "SELECTOR", "Label matchers, such as product=\"app\",thread=main"},
    {"from", "TIME", "Profiles that start at this time or later"},
    {"until", "TIME", "Profiles that start before this time"},
    {"profile", "ID", "Only this profile"},
    {"metric", "NAME", "Only profiles that measured this"},
    {0},
};

static const struct parameter flow_parameters[] = {
    {"id", "ID", "The flow: up to 16 hexadecimal digits"},
    {"q", "SELECTOR", "Look only in profiles with these labels"},
    {"from", "TIME", "Look only in profiles that start at this time or later"},
    {"until", "TIME", "Look only in profiles that start before this time"},
    {0},
};

const struct operation analysis_operations[] = {
    {
        .method = "GET",
        .path = "landmarks",
        .role = ROLE_READ,
        .summary = "The functions at which profiles branch",
        .parameters = {selection_parameters, landmark_parameters, limit_parameters},
        .run = answer_landmarks,
    },
    {
        .method = "GET",
        .path = "spread",
        .role = ROLE_READ,
        .summary = "How a function's time varies over profiles, and which of them stand out",
        .parameters = {selection_parameters, spread_parameters, limit_parameters},
        .run = answer_spread,
    },
    {
        .method = "GET",
        .path = "peers/{id}",
        .role = ROLE_READ,
        .summary = "How one profile differs from others like it",
        .parameters = {peer_parameters, limit_parameters},
        .run = answer_peers,
    },
    {
        .method = "GET",
        .path = "diff",
        .role = ROLE_READ,
        .summary = "How q differs from base, by function and by call path",
        .parameters = {selection_parameters, diff_parameters, limit_parameters},
        .run = answer_diff,
    },
    {
        .method = "GET",
        .path = "regressions",
        .role = ROLE_READ,
        .summary = "What got slower between versions or over time, and startup time by version",
        .parameters = {selection_parameters, regression_parameters, limit_parameters},
        .run = answer_regressions,
    },
    {
        .method = "GET",
        .path = "markers",
        .role = ROLE_READ,
        .summary = "Counts and durations of markers, by name",
        .parameters = {marker_parameters, limit_parameters},
        .run = answer_markers,
    },
    {
        .method = "GET",
        .path = "flows/{id}",
        .role = ROLE_READ,
        .summary = "The graph of causes and effects that a flow is part of",
        .parameters = {flow_parameters},
        .run = answer_flow,
    },
    {0},
};
