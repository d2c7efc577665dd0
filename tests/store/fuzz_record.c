/* The blobs of a damaged database. An input's first byte says which kind the rest is. */
#include "server/store/clickhouse/kind.h"
#include "server/store/marker_record.h"
#include "server/store/record.h"

#define CELLS 16
#define ROWS 20

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void read_directory(struct blob blob)
{
    g_auto(Directory) directory = {0};
    bool whole = directory_read(&directory, blob, CELLS);

    for (guint i = 0; whole && i < directory.lanes->len; i++) {
        const struct directory_lane *lane =
            &g_array_index(directory.lanes, struct directory_lane, i);

        g_assert(lane->thread < directory.threads->len);
        g_assert(directory_columns(&directory, lane)[lane->column_count - 1].cell < CELLS);
    }
}

static void read_samples(struct blob blob)
{
    struct cursor cursor = cursor_over(blob);
    uint32_t stacks[ROWS];
    int64_t values[ROWS];

    take_stack_list(&cursor, stacks, ROWS);
    take_column(&cursor, values, ROWS);
    record_take_times(&cursor, values, ROWS);
    g_assert(cursor.at <= cursor.end);
}

static void read_markers(struct blob blob)
{
    static const uint32_t threads[] = {0, NO_THREAD, 1};
    g_autoptr(Profile) profile = profile_new(NULL);
    g_autoptr(GString) bytes = g_string_new_len(blob.data, (gssize)blob.size);
    bool whole = marker_record_take(profile, bytes, threads, G_N_ELEMENTS(threads));

    for (guint i = 0; whole && i < profile->markers->len; i++)
        g_assert(g_array_index(profile->markers, struct marker, i).site <
                 profile->marker_sites->len);
    for (guint i = 0; whole && i < profile->flow_ends->len; i++)
        g_assert(g_array_index(profile->flow_ends, struct flow_end, i).marker <
                 profile->markers->len);
}

static void read_kind(struct blob blob)
{
    g_autoptr(Kind) kind = kind_unpack(&(struct content_hash){0}, blob);

    for (size_t i = 0; kind && i < kind->cell_count; i++)
        g_assert(kind->cells[i].labels < kind->label_sets + kind->label_set_count);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static void (*const readers[])(struct blob blob) = {read_directory, read_samples, read_markers,
                                                        read_kind};

    if (size)
        readers[data[0] % G_N_ELEMENTS(readers)]((struct blob){data + 1, size - 1});
    return 0;
}
