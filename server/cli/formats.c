/* `fieldprof import` and `fieldprof export`. */
#include "server/api/export.h"
#include "server/cli/client.h"
#include "server/cli/import.h"
#include "server/cli/output.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

static const struct parameter import_options[] = {
    {"time", "TIME", "When the profiles were taken, whatever the files say"},
    {"format", "FORMAT",
     "pprof, cpuprofile, folded, perf, speedscope, gperftools or fieldprof, where the content "
     "should not decide"},
    {0},
};

static const struct parameter output_options[] = {
    {"output", "FILE", "Write to this file, not to standard output; its name may give the format"},
    {0},
};

static bool write_output(const char *path, GBytes *bytes, GError **error)
{
    gsize size = 0;
    const char *data = g_bytes_get_data(bytes, &size) ?: "";

    /* A regular file is replaced whole or not at all. Others, such as pipes, are written to. */
    if (path && !g_file_test(path, G_FILE_TEST_IS_SYMLINK) &&
        (g_file_test(path, G_FILE_TEST_IS_REGULAR) || !g_file_test(path, G_FILE_TEST_EXISTS)))
        return g_file_set_contents(path, data, (gssize)size, error);
    if (!path && isatty(STDOUT_FILENO) && !g_utf8_validate_len(data, size, NULL))
        return refuse(error, ERROR_BAD_INPUT, "this format is not text: give -o FILE, or a pipe");
    if ((path && !freopen(path, "w", stdout)) || fwrite(data, 1, size, stdout) != size ||
        fflush(stdout) != 0)
        return refuse(error, ERROR_INTERNAL, "can't write %s: %s", path ?: "the export",
                      strerror(errno));
    return true;
}

/* An empty file is valid, but is seldom what was meant. */
static bool check_selection(const struct invocation *invocation, struct client *client,
                            GError **error)
{
    g_autoptr(GHashTable) parameters = parameters_new();

    for (const struct parameter *parameter = selection_parameters; parameter->name; parameter++)
        if (request_text(&invocation->given, parameter->name))
            parameters_set(parameters, parameter->name,
                           request_text(&invocation->given, parameter->name));
    parameters_set(parameters, "limit", "1");

    json_auto_t *reply =
        client_json(client, &(struct call){"GET", "profiles", .parameters = parameters}, error);
    const char *id = request_text(&invocation->given, "profile");

    if (!reply || json_array_size(json_object_get(reply, "profiles")) > 0)
        return reply;
    if (id)
        return refuse(error, ERROR_NOT_FOUND, "no selected profile has the id %s", id);
    print_notice("no profile is selected, so the export is empty");
    return true;
}

static bool run_export(struct invocation *invocation, GError **error)
{
    const char *output = request_text(&invocation->given, "output");
    const char *format = request_text(&invocation->given, "format");
    g_autoptr(GHashTable) parameters = invocation_parameters(invocation);
    g_auto(ApiReply) reply = {0};

    if (g_strcmp0(output, "-") == 0)
        output = NULL;
    if (!format && output)
        format = export_format_of_file(output);
    if (!format) {
        invocation->exit_status = EXIT_USAGE;
        return refuse(error, ERROR_BAD_INPUT, "give --format: %s", export_parameters[0].help);
    }
    parameters_set(parameters, "format", format);

    g_autoptr(Client) client = client_open(invocation, CLIENT_READS, error);

    return client &&
           client_call(client, &(struct call){"GET", "export", .parameters = parameters}, &reply,
                       error) &&
           check_selection(invocation, client, error) && write_output(output, reply.bytes, error);
}

const struct command format_commands[] = {
    {
        .name = "import",
        .arguments = "FILE...",
        .summary = "Store profiles that other tools took",
        .description =
            "Reads pprof, V8 .cpuprofile, folded stacks, the text of perf script, speedscope JSON, "
            "gperftools' CPU profiles and a reporter's spooled files, plain or under gzip, zstd or "
            "xz. The content tells the format. A folder stands for the files below it, and - for "
            "standard input.\n"
            "A damaged file is refused whole, and the others go on. Importing a file again with "
            "the same labels changes nothing.",
        .examples = "fieldprof import --product editor --version 1.4 cpu.pb.gz\n"
                    "perf script | fieldprof import --product server -",
        .options = {label_options, import_options, json_options},
        .run = run_import,
    },
    {
        .name = "export",
        .arguments = "[SELECTOR]",
        .summary = "Write profiles for another viewer",
        .description = "One profile keeps its threads and times, where the format has them. Many "
                       "are summed by stack, except that firefox shows up to 100 side by side, "
                       "with their markers and flows.",
        .examples = "fieldprof export trigger=startup -o startup.svg\n"
                    "fieldprof export --format firefox --profile ID -o profile.json\n"
                    "fieldprof export --format pprof product=editor -o cpu.pb.gz",
        .operation = "GET export",
        .argument_parameters = {"q"},
        .options = {output_options},
        .run = run_export,
    },
    {0},
};
