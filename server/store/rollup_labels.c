#include "server/store/rollup_labels.h"

static const char *const rollup_labels[] = {
    "product",      "version", "channel", "os",   "arch", "process",
    "process_name", "trigger", "thread",  "wait", NULL,
};

const char *const view_labels[VIEW_LABEL_COUNT] = {"product", "version", "channel",
                                                   "process", "thread",  "trigger"};

bool is_rollup_label(const char *name)
{
    return g_strv_contains(rollup_labels, name);
}

bool needs_only_rollup_labels(const struct selector *selector)
{
    for (size_t i = 0; selector && i < selector->count; i++)
        if (!is_rollup_label(selector->matchers[i].name))
            return false;
    return true;
}

struct labels rollup_labels_of(const struct labels *profile, const struct labels *lane)
{
    struct labels labels = {0};

    for (const char *const *name = rollup_labels; *name; name++)
        labels_set(&labels, *name, labels_get(*labels_get(lane, *name) ? lane : profile, *name));
    return labels;
}
