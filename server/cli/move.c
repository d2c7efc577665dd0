#include "server/cli/output.h"
#include "server/cli/store_options.h"

struct moving {
    struct progress *progress;
    struct move_counts counts;
};

static void show_progress(const struct move_counts *counts, void *context)
{
    struct moving *moving = context;

    if (!moving->progress)
        moving->progress = progress_new("Copying to ClickHouse", counts->total);
    progress_add(moving->progress,
                 counts->copied + counts->earlier - moving->counts.copied - moving->counts.earlier);
    moving->counts = *counts;
}

static bool run_move(struct invocation *invocation, GError **error)
{
    struct store_options options;
    struct moving moving = {0};

    if (request_text(&invocation->given, "url"))
        return refuse(error, ERROR_BAD_INPUT, "move reads a file: name it with --db");
    if (!invocation_store_options(invocation, &options, error))
        return false;
    if (!*options.clickhouse)
        return refuse(error, ERROR_BAD_INPUT, "move needs --clickhouse, once for each server");

    g_autoptr(Store) store =
        store_open(&(struct store_options){.path = options.path, .read_only = true}, error);
    bool moved = store && store_move(store, options.clickhouse, options.clickhouse_cluster,
                                     show_progress, &moving, error);

    g_clear_pointer(&moving.progress, progress_free);
    if (moved)
        print_line(stdout, "Copied %s to ClickHouse, which had %zu of them already.",
                   readable_count(moving.counts.copied + moving.counts.earlier, "profile").text,
                   moving.counts.earlier);
    else if (moving.counts.copied)
        print_notice("%zu of %zu profiles are in ClickHouse; the same command goes on from there",
                     moving.counts.copied + moving.counts.earlier, moving.counts.total);
    return moved;
}

const struct command move_commands[] = {
    {
        .name = "move",
        .summary = "Copy a database into ClickHouse",
        .description = "Copies the profiles, symbols, tokens and sampling settings. The file is "
                       "only read, so its collector may go on running. Run again, the command "
                       "copies only what ClickHouse still lacks.",
        .examples = "fieldprof move --db fieldprof.db --clickhouse http://clickhouse:8123",
        .options = {clickhouse_options},
        .run = run_move,
    },
    {0},
};
