#include "server/cli/symbols.h"

#include "server/cli/output.h"
#include "server/cli/symbol_batch.h"
#include "server/cli/symbol_search.h"
#include "server/profile/scratch_file.h"

#include <errno.h>
#include <fts.h>
#include <link.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

/* The kernel maps the vDSO's whole file, which ends with its section headers. */
static struct elf_file *open_own_vdso(void)
{
    const ElfW(Ehdr) *header = (const void *)getauxval(AT_SYSINFO_EHDR);
    int fd = header ? scratch_file(NULL, header,
                                   header->e_shoff + header->e_shnum * sizeof(ElfW(Shdr)), NULL)
                    : -1;
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);

    return fd < 0 ? NULL : elf_file_adopt(fd, path, NULL);
}

bool hand_over_symbols(struct client *client, GHashTable *modules, GError **error)
{
    const char *const folders[] = {SYSTEM_DEBUG_FOLDER, NULL};
    g_autoptr(SymbolBatch) batch = batch_new();
    g_autoptr(ElfFile) vdso = open_own_vdso();
    GHashTableIter iterator;
    void *build_id = NULL;
    void *path = NULL;

    g_hash_table_iter_init(&iterator, modules);
    while (g_hash_table_iter_next(&iterator, &build_id, &path))
        if (is_build_id(build_id))
            batch_add_build(batch, build_id, path ? path : "");
    if (vdso && vdso->build_id)
        batch_note_path(batch, vdso->build_id, vdso->path);
    if (!batch_send(batch, client, folders, false, error))
        return false;
    for (size_t i = 0; i < batch->builds->len; i++) {
        const struct batch_build *build = batch->builds->pdata[i];

        if (build->error)
            return refuse(error, build->error->code, "%s: %s", build->path, build->error->message);
    }
    return true;
}

struct scan {
    struct symbol_batch *batch;
    GHashTable *named;  /* the build ids of files that the user named one by one */
    char *first_orphan; /* such a file that is of use only together with another */
    size_t failures;
};

static void report_failure(struct scan *scan, const char *path, const char *message)
{
    print_notice("%s: %s", path, message);
    scan->failures++;
}

/* A folder holds all sorts of files, but one that the user named is meant to have symbols. */
static void scan_file(struct scan *scan, const char *path, bool named)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(ElfFile) file = elf_file_open(path, &error);

    if (!file) {
        if (named || (error->code != ERROR_UNPROCESSABLE && error->code != ERROR_NOT_FOUND))
            report_failure(scan, path, error->message);
    } else if (file->describes_code && file->build_id) {
        batch_add_build(scan->batch, file->build_id, path);
        if (named)
            g_hash_table_add(scan->named, g_strdup(file->build_id));
    } else {
        g_autofree char *base_name = g_path_get_basename(path);

        batch_note_path(scan->batch,
                        file->describes_code ? NO_BUILD_ID : (file->build_id ?: base_name), path);
        if (!scan->first_orphan)
            scan->first_orphan = g_strdup(path);
    }
}

static int compare_entries(const FTSENT **a, const FTSENT **b)
{
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

static void scan_argument(struct scan *scan, char *path)
{
    FTS *walk = fts_open((char *[]){path, NULL}, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR,
                         compare_entries);

    if (!walk) {
        report_failure(scan, path, g_strerror(errno));
        return;
    }
    for (FTSENT *entry = NULL; (entry = fts_read(walk));) {
        int kind = entry->fts_info;

        if (kind == FTS_DNR || kind == FTS_ERR || kind == FTS_NS)
            report_failure(scan, entry->fts_path, g_strerror(entry->fts_errno));
        else if (entry->fts_level == FTS_ROOTLEVEL ? kind != FTS_D && kind != FTS_DP
                                                   : kind == FTS_F || kind == FTS_SL)
            scan_file(scan, entry->fts_path, entry->fts_level == FTS_ROOTLEVEL);
    }
    fts_close(walk);
}

static const char *const outcome_names[BUILD_OUTCOME_COUNT] = {
    "untried", "added", "known", "nameless", "failed",
};

static void print_build(const struct batch_build *build)
{
    static const char *const advice[QUALITY_COUNT] = {
        [QUALITY_EXPORTS] = "; it is stripped, so add its debug file too",
        [QUALITY_PARTIAL_DWARF] = "; add it together with its dwz, .dwp or .dwo files",
    };

    if (build->outcome == BUILD_ADDED)
        print_line(stdout, "%s  %s (%s%s)", build->build_id, build->path, rank_name(build->rank),
                   advice[rank_quality(build->rank)] ?: "");
}

static void report_builds(struct scan *scan, bool as_json)
{
    json_auto_t *rows = json_array();
    size_t counts[BUILD_OUTCOME_COUNT] = {0};

    for (size_t i = 0; i < scan->batch->builds->len; i++) {
        const struct batch_build *build = scan->batch->builds->pdata[i];
        g_autofree char *path = g_utf8_make_valid(build->path, -1);

        counts[build->outcome]++;
        if (build->error)
            report_failure(scan, build->path, build->error->message);
        if (build->outcome == BUILD_NAMELESS && g_hash_table_contains(scan->named, build->build_id))
            print_notice("%s names no function: add the unstripped file or its debug file", path);
        if (!as_json)
            print_build(build);
        json_array_append_new(rows, json_pack("{ss ss ss ss}", "build_id", build->build_id, "path",
                                              path, "outcome", outcome_names[build->outcome],
                                              "symbols", rank_name(build->rank)));
    }

    json_auto_t *reply =
        json_pack("{sI sI sI sI sO}", "added", (json_int_t)counts[BUILD_ADDED], "known",
                  (json_int_t)counts[BUILD_KNOWN], "nameless", (json_int_t)counts[BUILD_NAMELESS],
                  "failed", (json_int_t)scan->failures, "builds", rows);

    if (as_json)
        print_json(reply);
    else
        print_line(stdout, "Added symbols for %s; skipped %zu already there and %zu with none.",
                   readable_count((int64_t)counts[BUILD_ADDED], "build").text, counts[BUILD_KNOWN],
                   counts[BUILD_NAMELESS]);
}

static bool add_scanned(struct invocation *invocation, struct scan *scan, GError **error)
{
    g_autoptr(GPtrArray) folders = debug_folders(invocation, error);

    if (!folders)
        return false;
    for (char **argument = invocation->arguments; *argument; argument++)
        scan_argument(scan, *argument);
    if (!scan->batch->builds->len && scan->first_orphan)
        return refuse(error, ERROR_UNPROCESSABLE,
                      "%s does not say which build it belongs to: add it together with the "
                      "program or debug file that refers to it",
                      scan->first_orphan);
    if (!scan->batch->builds->len)
        return refuse(error, ERROR_NOT_FOUND, "found no program, library or debug file to add");

    g_autoptr(Client) client = client_open(invocation, CLIENT_WRITES, error);

    if (!client ||
        !batch_send(scan->batch, client, (const char *const *)folders->pdata, true, error))
        return false;
    report_builds(scan, invocation_switch(invocation, "json"));
    return !scan->failures || refuse(error, ERROR_BAD_INPUT, "%s could not be added",
                                     readable_count((int64_t)scan->failures, "file").text);
}

static bool run_add(struct invocation *invocation, GError **error)
{
    g_autoptr(SymbolBatch) batch = batch_new();
    g_autoptr(GHashTable) named = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct scan scan = {.batch = batch, .named = named};
    bool added = add_scanned(invocation, &scan, error);

    g_free(scan.first_orphan);
    return added;
}

static void show_missing(struct invocation *invocation, const json_t *reply)
{
    const json_t *rows = json_object_get(reply, "missing");
    const json_t *row = NULL;
    size_t i = 0;

    (void)invocation;
    if (!print_head(stdout, reply))
        return;
    if (!json_array_size(rows)) {
        print_line(stdout, "No symbols are missing.");
        return;
    }

    struct table *table = table_new(">SELF|>%|>TOTAL|>%|BUILD ID|SYMBOLS|MODULE");

    json_array_foreach (rows, i, row) {
        table_value_cells(table, member_number(row, "self"), reply);
        table_value_cells(table, member_number(row, "total"), reply);
        table_cell(table, "%s", member_text(row, "build_id"));
        table_cell(table, "%s", member_text(row, "symbols"));
        table_cell(table, "%s", member_text(row, "module"));
    }
    table_finish(table, stdout);
    print_rest(reply, "count", "missing");
}

const struct command symbol_commands[] = {
    {
        .name = "symbols add",
        .arguments = "FILE|DIR...",
        .summary = "Add the symbols of programs, libraries and debug files",
        .description =
            "Files are matched to profiles by build id, so their names don't matter. The symbols "
            "name stored profiles and later ones, and replace poorer symbols of the same build. "
            "Builds for which the collector has as good are skipped.\n"
            "Folders are searched to any depth. Separate debug files, dwz files and .dwp packages "
            "are found among the arguments, beside the file that refers to them, and in debug "
            "folders; .dwo files where the compiler left them, or beside that file. A collector "
            "that has tokens needs an admin token.",
        .examples = "fieldprof symbols add build/editor\n"
                    "fieldprof symbols add --url https://profiles.example.com --token \"$TOKEN\" "
                    "debug/",
        .options = {debug_folder_options, json_options},
        .run = run_add,
    },
    {
        .name = "symbols missing",
        .arguments = "[SELECTOR]",
        .summary = "List the builds that lack symbols, by how much time they hide",
        .description = "SELF is the time spent at a build's unnamed addresses, and TOTAL is that "
                       "of all stacks which hold one. The column SYMBOLS says what the "
                       "collector has for the build now.",
        .examples = "fieldprof symbols missing product=editor --from now-7d",
        .operation = "GET symbols/missing",
        .argument_parameters = {"q"},
        .show = show_missing,
    },
    {0},
};
