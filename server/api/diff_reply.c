#include "server/api/diff_reply.h"

#include <math.h>

#define INTERVAL_ODDS 0.05

/* Samples are kept to 7 digits, so a mean has no more. */
static json_t *reply_mean(double value)
{
    double scale = pow(10, 6 - floor(log10(fabs(value))));

    if (value == 0 || !isfinite(scale))
        return reply_number(value);
    return reply_number(scale > 1 ? rint(value * scale) / scale : rint(value));
}

static json_t *reply_estimate(const struct estimate *estimate)
{
    double delta = estimate_delta(estimate);
    double margin =
        estimate->samples > 0 ? estimate_margin(estimate, INTERVAL_ODDS) : estimate->error * 0;

    /* Equal sums in another order differ in their last digits. */
    if (fabs(delta) < 1e-12 * estimate->mean[BASE])
        delta = 0;
    return json_pack("{so so so so so so}", "base", reply_mean(estimate->mean[BASE]), "candidate",
                     reply_mean(estimate->mean[CANDIDATE]), "delta", reply_mean(delta), "low",
                     reply_mean(delta - margin), "high", reply_mean(delta + margin), "percent",
                     reply_mean(100 * delta / estimate->mean[BASE]));
}

static json_t *reply_verdict(const struct estimate *estimate, bool significant)
{
    json_t *verdict = reply_estimate(estimate);

    json_object_set_new(verdict, "significant", json_boolean(significant));
    return verdict;
}

json_t *reply_change(const struct change *change)
{
    static const char *const moves[] = {
        [MOVE_RENAMED_TO] = "renamed_to",     [MOVE_RENAMED_FROM] = "renamed_from",
        [MOVE_INLINED_INTO] = "inlined_into", [MOVE_SPLIT_FROM] = "split_from",
        [MOVE_ABSORBED] = "absorbed",         [MOVE_GAVE_UP] = "gave_up",
    };
    const struct estimate *measured = change->measured.of;
    json_t *row = json_pack("{ss}", "name", change->name);

    json_object_update_new(
        row, reply_verdict(&measured[change->measure],
                           change->kind == CHANGE_CAUSE || change->kind == CHANGE_INHERITED));
    json_object_update_new(row, json_pack("{so so so so}", "kind", reply_change_kind(change->kind),
                                          "measure", reply_measure(change->measure), "self",
                                          reply_estimate(&measured[MEASURE_SELF]), "total",
                                          reply_estimate(&measured[MEASURE_TOTAL])));
    if (change->move) {
        json_object_set_new(
            row, "moved",
            json_pack("{ss ss}", "how", moves[change->move], "other", change->moved_with));
    }
    if (change->adjusted)
        json_object_set_new(row, "adjusted", reply_estimate(&change->judged));
    return row;
}

static json_t *reply_paths(const GArray *paths)
{
    json_t *rows = json_array();

    for (guint i = 0; i < paths->len; i++) {
        const struct path_change *path = &g_array_index(paths, struct path_change, i);
        json_t *row = reply_verdict(&path->estimate, path->estimate.significant);
        json_t *frames = json_array();

        for (guint depth = 0; depth < path->names->len; depth++)
            json_array_append_new(frames, json_string(path->names->pdata[depth]));
        json_object_set_new(row, "frames", frames);
        json_array_append_new(rows, row);
    }
    return rows;
}

static json_t *reply_mix(const GArray *mix)
{
    json_t *rows = json_array();

    for (guint i = 0; i < mix->len; i++) {
        const struct mix_shift *shift = &g_array_index(mix, struct mix_shift, i);

        json_array_append_new(rows, json_pack("{ss ss so so sb}", "label", shift->label.name,
                                              "value", shift->label.value, "base",
                                              reply_mean(shift->share.mean[BASE]), "candidate",
                                              reply_mean(shift->share.mean[CANDIDATE]), "adjusted",
                                              shift->adjusted));
    }
    return rows;
}

static json_t *reply_name_number(GHashTable *numbers, json_t *names, const char *name)
{
    gpointer number = NULL;

    if (!g_hash_table_lookup_extended(numbers, name, NULL, &number)) {
        number = GSIZE_TO_POINTER(json_array_size(names));
        g_hash_table_insert(numbers, (gpointer)name, number);
        json_array_append_new(names, json_string(name ?: "all"));
    }
    return json_integer((json_int_t)GPOINTER_TO_SIZE(number));
}

static json_t *reply_flame(const GArray *flame)
{
    static const char *const columns[] = {"parent",    "name",           "base",       "candidate",
                                          "base_self", "candidate_self", "significant"};
    g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL);
    json_t *names = json_array();
    json_t *nodes = json_object();

    for (size_t j = 0; j < G_N_ELEMENTS(columns); j++)
        json_object_set_new(nodes, columns[j], json_array());
    for (guint i = 0; i < flame->len; i++) {
        const struct flame_row *row = &g_array_index(flame, struct flame_row, i);
        json_t *cells[] = {
            json_integer(row->parent),
            reply_name_number(numbers, names, row->name),
            reply_mean(row->total.mean[BASE]),
            reply_mean(row->total.mean[CANDIDATE]),
            reply_mean(row->self.of[BASE]),
            reply_mean(row->self.of[CANDIDATE]),
            json_integer(row->total.significant),
        };

        for (size_t j = 0; j < G_N_ELEMENTS(columns); j++)
            json_array_append_new(json_object_get(nodes, columns[j]), cells[j]);
    }
    return json_pack("{so so}", "names", names, "nodes", nodes);
}

void add_diff(json_t *answer, const struct diff *diff, size_t limit)
{
    json_t *total = reply_verdict(&diff->total, diff->judged_total.significant);
    json_t *changes = json_array();

    if (diff->mix_adjusted)
        json_object_set_new(total, "adjusted", reply_estimate(&diff->judged_total));
    for (size_t i = 0; i < MIN(diff->changes->len, limit); i++)
        json_array_append_new(changes,
                              reply_change(&g_array_index(diff->changes, struct change, i)));
    json_object_update_new(answer,
                           json_pack("{so si so so so}", "total", total, "count",
                                     (int)diff->changes->len, "changes", changes, "paths",
                                     reply_paths(diff->paths), "mix", reply_mix(diff->mix)));
    if (diff->flame->len > 0)
        json_object_set_new(answer, "flamegraph", reply_flame(diff->flame));
}

static void add_failure(json_t *failures, const struct diff *diff, const struct change *change,
                        double over)
{
    double percent = diff_regression_percent(diff, change);

    if (percent > over) {
        json_array_append_new(
            failures, json_pack("{ss? so sb}", "name", change ? change->name : NULL, "percent",
                                reply_mean(percent), "small", diff_is_small(diff, change)));
    }
}

json_t *reply_gate(const struct diff *diff, double over)
{
    json_t *failures = json_array();

    for (guint i = 0; i < diff->changes->len; i++)
        add_failure(failures, diff, &g_array_index(diff->changes, struct change, i), over);
    add_failure(failures, diff, NULL, over);
    return json_pack("{so sb so}", "over", reply_number(over), "failed",
                     json_array_size(failures) > 0, "failures", failures);
}
