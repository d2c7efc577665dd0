#include "server/store/record.h"

/* More than any upload can hold, so that only damage can claim it. */
#define MAX_LANE_ROWS 1000000000

void record_put_directory(GString *bytes, const struct profile *profile,
                          const struct profile_shape *shape)
{
    const uint32_t *cell = shape->cells;

    put_number(bytes, profile->period_ns);
    put_real(bytes, profile->probability);
    put_number(bytes, profile->whole_run);
    put_number(bytes, profile->clock_id);
    put_number(bytes, profile->start_clock_ns);
    put_number(bytes, profile->threads->len);
    for (guint i = 0; i < profile->threads->len; i++) {
        put_number(bytes, g_array_index(profile->threads, struct thread, i).id);
        put_number(bytes, shape->thread_label_sets[i]);
    }
    put_number(bytes, profile->lanes->len);
    for (guint i = 0; i < profile->lanes->len; i++) {
        const struct lane *lane = profile->lanes->pdata[i];

        put_number(bytes, lane->thread);
        put_number(bytes, lane->timed);
        put_number(bytes, lane->count);
        put_number(bytes, lane->column_count);
        for (size_t column = 0; column < lane->column_count; column++) {
            put_number(bytes, *cell++);
            put_number(bytes, lane->columns[column].total);
        }
    }
}

void record_put_samples(GString *bytes, const struct profile_content *content, const uint32_t *rows)
{
    const GPtrArray *lanes = content->profile->lanes;

    for (guint i = 0; i < lanes->len; i++) {
        const struct lane *lane = lanes->pdata[i];
        g_autofree uint32_t *stacks = g_new(uint32_t, lane->count + 1);

        for (size_t row = 0; row < lane->count; row++)
            stacks[row] = rows[content->segment_of[lane->nodes[row]]];
        put_stack_list(bytes, stacks, lane->count);
        for (size_t column = 0; column < lane->column_count; column++)
            put_column(bytes, lane->columns[column].values, lane->count);
    }
}

static int64_t nearest_tick(int64_t time_ns)
{
    return (time_ns + (time_ns < 0 ? -TICK_NS : TICK_NS) / 2) / TICK_NS;
}

void record_put_times(GString *bytes, const struct profile *profile)
{
    for (guint i = 0; i < profile->lanes->len; i++) {
        const struct lane *lane = profile->lanes->pdata[i];

        if (!lane->timed)
            continue;

        g_autofree int64_t *steps = g_new(int64_t, lane->count);

        for (size_t row = 0; row < lane->count; row++)
            steps[row] =
                nearest_tick(lane->times[row]) - (row ? nearest_tick(lane->times[row - 1]) : 0);
        put_column(bytes, steps, lane->count);
    }
}

static GArray *emptied(GArray *array, guint element_size)
{
    return array ? g_array_set_size(array, 0) : g_array_new(FALSE, FALSE, element_size);
}

static void take_lane(struct directory *directory, struct cursor *cursor, size_t cell_count)
{
    struct directory_lane lane = {.first_column = directory->columns->len};

    lane.thread = take_index(cursor, directory->threads->len);
    lane.timed = take_number(cursor);
    lane.count = take_index(cursor, MAX_LANE_ROWS);
    lane.column_count = take_count(cursor);
    cursor->broken |= lane.column_count == 0;
    for (uint32_t i = 0; i < lane.column_count; i++) {
        struct directory_column column = {.cell = take_index(cursor, cell_count)};

        column.total = take_number(cursor);
        g_array_append_val(directory->columns, column);
    }
    g_array_append_val(directory->lanes, lane);
}

struct cursor directory_read_start(struct directory *directory, struct blob blob)
{
    struct cursor cursor = cursor_over(blob);

    directory->period_ns = take_number(&cursor);
    directory->probability = take_real(&cursor);
    directory->whole_run = take_number(&cursor);
    directory->clock_id = take_number(&cursor);
    directory->start_clock_ns = take_number(&cursor);
    return cursor;
}

void directory_describe(const struct directory *directory, struct profile *profile)
{
    profile->period_ns = directory->period_ns;
    profile->probability = directory->probability;
    profile->whole_run = directory->whole_run;
    profile->clock_id = directory->clock_id;
    profile->start_clock_ns = directory->start_clock_ns;
}

bool directory_read(struct directory *directory, struct blob blob, size_t cell_count)
{
    struct cursor cursor = directory_read_start(directory, blob);

    directory->threads = emptied(directory->threads, sizeof(struct directory_thread));
    directory->lanes = emptied(directory->lanes, sizeof(struct directory_lane));
    directory->columns = emptied(directory->columns, sizeof(struct directory_column));
    for (size_t left = take_count(&cursor); left > 0; left--) {
        struct directory_thread thread = {.id = take_number(&cursor)};

        thread.label_set = take_number(&cursor);
        g_array_append_val(directory->threads, thread);
    }
    for (size_t left = take_count(&cursor); left > 0; left--)
        take_lane(directory, &cursor, cell_count);
    return !cursor.broken;
}

void directory_clear(struct directory *directory)
{
    g_clear_pointer(&directory->threads, g_array_unref);
    g_clear_pointer(&directory->lanes, g_array_unref);
    g_clear_pointer(&directory->columns, g_array_unref);
}

#define BODIES(columns) "SELECT id, " columns " FROM profile_bodies WHERE id >= ? ORDER BY id"

sqlite3_stmt *record_seek_body(struct database *database, int64_t id, unsigned parts)
{
    if (!(parts & PARTS_MARKERS))
        return database_seek(database, BODIES("samples, times, NULL"), id);
    if (!(parts & PARTS_SAMPLES))
        return database_seek(database, BODIES("NULL, NULL, markers"), id);
    return database_seek(database, BODIES("samples, times, markers"), id);
}

void record_take_values(struct cursor *samples, const uint32_t *stacks, size_t count,
                        struct vector *vector)
{
    size_t first = vector_extend(vector, count);

    memcpy(vector->stacks + first, stacks, count * sizeof *stacks);
    take_column(samples, vector->values + first, count);
}

void record_take_times(struct cursor *times, int64_t *times_ns, size_t count)
{
    uint64_t ticks = 0;

    take_column(times, times_ns, count);
    for (size_t i = 0; times_ns && i < count; i++) {
        ticks += times_ns[i];
        times_ns[i] = (int64_t)(ticks * TICK_NS);
    }
}
