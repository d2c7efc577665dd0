#include "server/store/assemble.h"

#include "server/store/marker_record.h"

/* A thread is selected by its own labels, or by those of one of its lanes. */
uint32_t *assemble_threads(const struct assembler *assembler)
{
    const struct directory *directory = assembler->directory;
    uint32_t *threads = g_new0(uint32_t, directory->threads->len + 1);

    for (guint i = 0; i < directory->lanes->len; i++) {
        const struct directory_lane *lane =
            &g_array_index(directory->lanes, struct directory_lane, i);

        threads[lane->thread] |= assembler_column(assembler, lane, 0).taken;
    }
    for (guint i = 0; i < directory->threads->len; i++) {
        struct directory_thread thread =
            g_array_index(directory->threads, struct directory_thread, i);
        struct verdict verdict = assembler->of_thread(assembler->context, thread.label_set);

        threads[i] = threads[i] || verdict.taken
                         ? profile_add_thread(assembler->profile, thread.id, verdict.labels)
                         : NO_THREAD;
    }
    return threads;
}

struct lane *assemble_lane(const struct assembler *assembler, const struct directory_lane *stored,
                           const uint32_t *threads)
{
    struct lane *lane = NULL;

    for (uint32_t i = 0; i < stored->column_count; i++) {
        struct verdict cell = assembler_column(assembler, stored, i);

        if (!cell.metric)
            continue;
        if (!lane) {
            lane = g_new(struct lane, 1);
            *lane = (struct lane){.thread = threads[stored->thread],
                                  .count = stored->count,
                                  .capacity = stored->count,
                                  .columns = g_new(struct column, stored->column_count)};
            labels_merge(&lane->labels, cell.labels);
            g_ptr_array_add(assembler->profile->lanes, lane);
        }
        lane->columns[lane->column_count++] =
            (struct column){.metric = profile_metric(assembler->profile, cell.metric),
                            .total = directory_columns(assembler->directory, stored)[i].total};
    }
    return lane;
}
