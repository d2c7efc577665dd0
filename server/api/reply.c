#include "server/api/reply.h"

#include "server/profile/time_text.h"

#include <inttypes.h>

json_t *reply_labels(const struct labels *labels)
{
    json_t *object = json_object();

    for (size_t i = 0; i < labels->count; i++)
        json_object_set_new(object, labels->items[i].name, json_string(labels->items[i].value));
    return object;
}

json_t *reply_time(int64_t unix_ns)
{
    g_autofree char *text = time_format(unix_ns);

    return json_string(text);
}

json_t *reply_profile_id(const struct profile_id *id)
{
    char text[PROFILE_ID_TEXT_SIZE];

    return json_string(profile_id_to_text(id, text));
}

json_t *reply_flow_id(uint64_t flow)
{
    return json_sprintf("%016" PRIx64, flow);
}

json_t *reply_counts(const GArray *counts)
{
    json_t *object = json_object();

    for (guint i = 0; i < counts->len; i++) {
        const struct named_count *entry = &g_array_index(counts, struct named_count, i);

        json_object_set_new(object, entry->name, json_integer(entry->count));
    }
    return object;
}

json_t *reply_head(const struct overview *overview)
{
    const struct metric_overview *metric = overview->metric;

    return json_pack("{ss ss sI so}", "metric", metric->name, "unit", metric->unit, "profiles",
                     (json_int_t)metric->profiles, "triggers", reply_counts(metric->triggers));
}

json_t *reply_sum_head(const struct sum *sum)
{
    json_t *head = reply_head(sum->overview);

    json_object_set_new(head, "total", json_integer(sum->total));
    return head;
}
