#include "server/store/clickhouse/head.h"

#include "server/store/assemble.h"
#include "server/store/clickhouse/batch.h"
#include "server/store/marker_record.h"

struct stored_head {
    struct profile_key key;
    uint64_t stamp;
    int64_t start_ns;
    const struct content_hash *kind;
    char *install;
    char *run;
    struct blob totals;
    struct blob directory;
    struct blob times;
    struct blob markers;
    struct blob marker_stacks;
};

struct assembly {
    const struct stored_head *stored;
    const struct kind *kind;
    struct choice choice;
    unsigned parts;
    struct directory directory;
    struct head *head;
    bool damaged;
};

char *head_columns(unsigned parts)
{
    return g_strconcat("key, stamp, start_ns, kind, install, run, totals, directory",
                       parts & PARTS_TIMES ? ", times" : "",
                       parts & PARTS_MARKERS ? ", markers, stacks" : "", NULL);
}

static struct stored_head take_stored(struct cursor *row, unsigned parts)
{
    struct stored_head stored = {0};

    memcpy(&stored.key, take_fixed(row, sizeof stored.key), sizeof stored.key);
    stored.stamp = take_u64(row);
    stored.start_ns = (int64_t)take_u64(row);
    stored.kind = take_fixed(row, sizeof *stored.kind);
    stored.install = take_string_copy(row);
    stored.run = take_string_copy(row);
    stored.totals = take_array(row, sizeof(uint64_t));
    stored.directory = take_string(row);
    if (parts & PARTS_TIMES)
        stored.times = take_string(row);
    if (parts & PARTS_MARKERS) {
        stored.markers = take_string(row);
        stored.marker_stacks = take_array(row, sizeof(struct content_hash));
    }
    return stored;
}

/* This and add_body() return false for a damaged head. */
static bool describe(struct assembly *assembly, struct profile *profile)
{
    const struct stored_head *stored = assembly->stored;
    const struct kind *kind = assembly->kind;
    struct cursor rest = cursor_over(stored->directory);
    struct cursor totals = cursor_over(stored->totals);

    profile->id = stored->key.id;
    profile->start_ns = stored->start_ns;
    profile->duration_ns = take_signed(&rest);
    profile->startup_ns = take_signed(&rest);
    if (!directory_read(&assembly->directory, (struct blob){rest.at, rest.end - rest.at},
                        kind->cell_count))
        return false;
    directory_describe(&assembly->directory, profile);
    labels_merge(&profile->labels, &kind->labels);
    labels_set(&profile->labels, "install", stored->install);
    labels_set(&profile->labels, "run", stored->run);
    for (size_t i = 0; i < kind->metric_count; i++)
        if (metric_is_selected(&kind->metrics[i], assembly->choice.selection->metric))
            profile_metric(profile, &kind->metrics[i]);
    for (size_t i = 0; i < kind->cell_count + kind->loss_count; i++) {
        uint64_t total = take_u64(&totals);

        total += take_u64(&totals) << TOTAL_HALF_BITS;
        if (i >= kind->cell_count)
            profile_add_loss(profile, kind->losses[i - kind->cell_count], total);
    }
    return !totals.broken;
}

static struct verdict judge_cell(void *context, uint32_t index)
{
    const struct assembly *assembly = context;
    const struct kind_cell *cell = &assembly->kind->cells[index];

    return (struct verdict){cell->labels, choose_labels(&assembly->choice, cell->labels),
                            choose_cell(&assembly->choice, cell) ? cell->metric : NULL};
}

static struct verdict judge_thread(void *context, uint32_t label_set)
{
    struct assembly *assembly = context;
    const struct kind *kind = assembly->kind;
    const struct labels *labels = &kind->label_sets[MIN(label_set, kind->label_set_count)];

    assembly->damaged |= label_set >= kind->label_set_count;
    return (struct verdict){labels, choose_labels(&assembly->choice, labels)};
}

/* Notes where the values of each of the lane's columns go, once they come. */
static void await_columns(struct head *head, const struct assembler *assembler,
                          const struct directory_lane *stored, struct lane *lane)
{
    for (uint32_t i = 0, kept = 0; i < stored->column_count; i++) {
        if (!assembler_column(assembler, stored, i).metric)
            continue;
        g_array_index(head->targets, struct target, stored->first_column + i) =
            (struct target){lane, kept++};
        head->awaited++;
    }
}

static bool add_body(struct assembly *assembly)
{
    const struct directory *directory = &assembly->directory;
    struct assembler assembler = {assembly->head->profile, directory, judge_cell, judge_thread,
                                  assembly};
    g_autofree uint32_t *threads = assemble_threads(&assembler);
    g_autoptr(GString) times = g_string_new(NULL);
    g_autoptr(GString) markers = g_string_new(NULL);

    if (assembly->damaged || !decompress_bytes(times, assembly->stored->times) ||
        !decompress_bytes(markers, assembly->stored->markers))
        return false;

    struct cursor cursor = cursor_over(blob_of(times));

    g_array_set_size(assembly->head->targets, directory->columns->len);
    for (guint i = 0; i < directory->lanes->len; i++) {
        const struct directory_lane *stored =
            &g_array_index(directory->lanes, struct directory_lane, i);
        struct lane *lane = assemble_lane(&assembler, stored, threads);

        await_columns(assembly->head, &assembler, stored, lane);
        if (!stored->timed || !(assembly->parts & PARTS_TIMES))
            continue;
        if (lane) {
            lane->timed = true;
            lane->times = g_new(int64_t, lane->count);
        }
        record_take_times(&cursor, lane ? lane->times : NULL, stored->count);
    }
    return !cursor.broken &&
           marker_record_take(assembly->head->profile, markers, threads, directory->threads->len);
}

static struct head *assemble(struct inquiry *inquiry, struct assembly *assembly,
                             const struct visit *visit)
{
    struct head *head = assembly->head = g_new(struct head, 1);

    *head = (struct head){
        .key = assembly->stored->key,
        .stamp = assembly->stored->stamp,
        .profile = profile_new(inquiry_tree(inquiry, visit->grouping)),
        .marker_stacks = assembly->stored->marker_stacks,
        .targets = g_array_new(FALSE, TRUE, sizeof(struct target)),
    };

    bool whole = describe(assembly, head->profile);
    bool wanted = whole && (!visit->wants || visit->wants(head->profile, visit->context));

    if (!whole || (wanted && !add_body(assembly)))
        session_damaged(&inquiry->session, "a profile is cut short");
    directory_clear(&assembly->directory);
    if (!wanted || inquiry->session.failure)
        g_clear_pointer(&head, head_free);
    return head;
}

struct head *head_take(struct inquiry *inquiry, struct cursor *row,
                       const struct selection *selection, const struct visit *visit)
{
    struct stored_head stored = take_stored(row, visit->parts);
    struct assembly assembly = {&stored, atlas_kind(inquiry->atlas, stored.kind),
                                .parts = visit->parts};
    struct head *head = NULL;

    /* A kind that the census lacked has landed since. */
    if (!row->broken && assembly.kind &&
        choose_profile(&assembly.choice, selection, assembly.kind, stored.install, stored.run))
        head = assemble(inquiry, &assembly, visit);
    g_free(stored.install);
    g_free(stored.run);
    return head;
}

void head_free(void *head)
{
    profile_free(((struct head *)head)->profile);
    g_array_unref(((struct head *)head)->targets);
    g_free(head);
}
