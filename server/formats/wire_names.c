#include "server/formats/wire_names.h"

#include <string.h>

static const char *const processes[] = {"",        "main",   "renderer", "gpu",  "network",
                                        "utility", "worker", "plugin",   "other"};
static const char *const threads[] = {"",       "main",  "io",     "compositor",
                                      "render", "audio", "worker", "other"};
static const char *const triggers[] = {"",     "startup", "periodic", "jank",
                                       "hang", "manual",  "import"};
static const char *const waits[] = {"", "", "io", "lock", "sleep", "cpu", "other"};

const struct wire_enum wire_process = {"process", processes, G_N_ELEMENTS(processes)};
const struct wire_enum wire_thread = {"thread", threads, G_N_ELEMENTS(threads)};
const struct wire_enum wire_trigger = {"trigger", triggers, G_N_ELEMENTS(triggers)};
const struct wire_enum wire_wait = {"wait", waits, G_N_ELEMENTS(waits)};

const struct metric wire_metrics[WIRE_METRIC_COUNT] = {
    [WIRE_CPU] = {.name = "cpu", .unit = UNIT_TIME, .in_wall = true},
    [WIRE_BLOCKED] = {.name = "blocked", .unit = UNIT_TIME, .in_wall = true},
    [WIRE_IDLE] = {.name = "idle", .unit = UNIT_TIME},
    [WIRE_SAMPLES] = {.name = "samples", .unit = UNIT_COUNT},
};

void wire_enum_to_label(const struct wire_enum *kind, int value, struct labels *labels)
{
    bool known = value >= 0 && value < kind->count;
    g_autofree char *number = known ? NULL : g_strdup_printf("%d", value);

    if (!known || *kind->names[value])
        labels_set(labels, kind->label, known ? kind->names[value] : number);
}

int wire_enum_from_label(const struct wire_enum *kind, struct labels *labels)
{
    const char *name = labels_get(labels, kind->label);
    gint64 value = 0;

    g_ascii_string_to_signed(name, 10, kind->count, G_MAXINT32, &value, NULL);
    for (int known = 0; *name && known < kind->count; known++)
        if (strcmp(kind->names[known], name) == 0)
            value = known;
    if (value)
        labels_set(labels, kind->label, NULL);
    return (int)value;
}
