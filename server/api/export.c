/* One profile goes out with its threads and times, where the format has them, and many as a sum. */
#include "server/api/export.h"

#include "server/api/request.h"
#include "server/formats/writers.h"
#include "server/web/report.h"

#include <string.h>

/* The Firefox Profiler shows processes side by side, which is how a flow is followed. */
#define MAX_SIDE_BY_SIDE 100
#define MAX_WHOLE_PROFILES 1000

const struct parameter export_parameters[] = {
    {"format", "FORMAT", "folded, pprof, cpuprofile, firefox, speedscope, svg, html or fieldprof"},
    {"flow", "ID", "Only profiles with an end of this flow"},
    {0},
};

struct request {
    const struct format *format;
    struct question *question;
    bool frames_given; /* `by` says what a frame is */
    const char *title;
};

static GBytes *export_stacks(const struct request *request, GError **error);
static GBytes *export_report(const struct request *request, GError **error);
static GBytes *export_upload(const struct request *request, GError **error);

static const struct format {
    const char *name;
    const char *file_name;
    const char *content_type;
    GBytes *(*export)(const struct request *request, GError **error);
    GBytes *(*write)(const struct export *export, GError **error);
    int64_t max_apart; /* up to so many profiles are not summed */
    unsigned parts;
} formats[] = {
    {"folded", "profile.folded", "text/plain; charset=utf-8", export_stacks, folded_write, 0, 0},
    {"pprof", "profile.pb.gz", "application/octet-stream", export_stacks, pprof_write_metric, 1,
     PARTS_SAMPLES},
    {"cpuprofile", "profile.cpuprofile", "application/json", export_stacks, cpuprofile_write, 1,
     PARTS_SAMPLES | PARTS_TIMES},
    {"firefox", "profile.firefox.json", "application/json", export_stacks, firefox_write,
     MAX_SIDE_BY_SIDE, PARTS_SAMPLES | PARTS_TIMES | PARTS_MARKERS},
    {"speedscope", "profile.speedscope.json", "application/json", export_stacks, speedscope_write,
     1, PARTS_SAMPLES | PARTS_TIMES},
    {"svg", "profile.svg", "image/svg+xml", export_stacks, svg_write, 0, 0},
    {"html", "profile.html", REPORT_CONTENT_TYPE, export_report, NULL, 0, 0},
    {"fieldprof", "profile.fieldprof", "application/octet-stream", export_upload, NULL,
     MAX_WHOLE_PROFILES, PARTS_SAMPLES | PARTS_TIMES | PARTS_MARKERS},
};

const char *export_format_of_file(const char *path)
{
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
        if (g_str_has_suffix(path, strchr(formats[i].file_name, '.')))
            return formats[i].name;
    return g_str_has_suffix(path, ".pprof") ? "pprof" : NULL;
}

static bool keep_profile(struct profile **profile, void *profiles, G_GNUC_UNUSED GError **error)
{
    g_ptr_array_add(profiles, g_steal_pointer(profile));
    return true;
}

/* With every metric, earliest first. */
static GPtrArray *load_profiles(const struct request *request, enum grouping grouping,
                                GError **error)
{
    g_autoptr(GPtrArray) profiles = g_ptr_array_new_with_free_func((GDestroyNotify)profile_free);
    struct selection selection = request->question->selection;
    struct visit visit = {request->format->parts, grouping, request->format->max_apart,
                          keep_profile, profiles};

    selection.metric = NULL;
    if (!snapshot_visit(request->question->snapshot, &selection, &visit, error))
        return NULL;
    for (guint i = 0; i < profiles->len / 2; i++) {
        void *later = profiles->pdata[i];

        profiles->pdata[i] = profiles->pdata[profiles->len - 1 - i];
        profiles->pdata[profiles->len - 1 - i] = later;
    }
    return g_steal_pointer(&profiles);
}

/* A query's name for a metric may end in its unit. The caller frees the result. */
static char *plain_name(const struct metric_overview *metric)
{
    g_autofree char *suffix = g_strconcat(":", metric->unit, NULL);

    return g_strndup(metric->name,
                     strlen(metric->name) -
                         (g_str_has_suffix(metric->name, suffix) ? strlen(suffix) : 0));
}

static GBytes *write_profiles(const struct request *request, const struct metric_overview *metric,
                              struct profile *const *profiles, size_t count, GError **error)
{
    g_autofree char *name = plain_name(metric);
    struct export export = {
        request->title, {.name = name, .unit = metric->unit}, profiles[0]->tree, profiles, count};

    return request->format->write(&export, error);
}

static GBytes *export_sum(const struct request *request, GError **error)
{
    if (!request->frames_given && request->format->max_apart > 0)
        request->question->reshaping.frames_by = FRAMES_BY_FUNCTION;

    g_autoptr(Sum) sum = question_sum(request->question, error);

    if (!sum)
        return NULL;

    const struct metric_overview *metric = sum->overview->metric;
    g_autofree char *name = plain_name(metric);
    g_autoptr(Profile) profile = profile_from_sum(
        sum->tree, sum->self, &(struct metric){.name = name, .unit = metric->unit});

    return write_profiles(request, metric, &profile, 1, error);
}

static bool can_stay_whole(const struct request *request, const struct overview *overview)
{
    const struct question *question = request->question;
    const struct reshaping *reshaping = &question->reshaping;

    return overview->profiles <= request->format->max_apart && !request->frames_given &&
           !reshaping->hide && !reshaping->hide_modules && !reshaping->focus &&
           !reshaping->invert && !question->selection.scale_to_fleet;
}

/* Profiles without times say more summed than side by side. */
static bool worth_keeping_apart(const GPtrArray *profiles)
{
    for (guint i = 0; i < profiles->len; i++) {
        const struct profile *profile = profiles->pdata[i];

        if (profile->markers->len > 0 || (profiles->len == 1 && profile->threads->len > 0))
            return true;
        for (guint lane = 0; lane < profile->lanes->len; lane++)
            if (((const struct lane *)profile->lanes->pdata[lane])->timed)
                return true;
    }
    return false;
}

/* Viewers other than pprof take a line as part of a function's identity. That suits an imported
 * script's line, which is where the function starts, but not a native frame's. */
static enum grouping grouping_for(const struct request *request, const struct overview *overview)
{
    const GArray *triggers = overview->metric->triggers;
    bool imported = triggers->len == 1 &&
                    strcmp(g_array_index(triggers, struct named_count, 0).name, "import") == 0;

    return request->format->write == pprof_write_metric ||
                   (imported && request->format->write == cpuprofile_write)
               ? GROUP_BY_LINE
               : GROUP_BY_FUNCTION;
}

static GBytes *export_stacks(const struct request *request, GError **error)
{
    const struct question *question = request->question;

    if (request->format->max_apart == 0)
        return export_sum(request, error);

    g_autoptr(Overview) overview = query_overview(question->snapshot, &question->selection, error);

    if (!overview)
        return NULL;
    /* A gauge's value is its mean over profiles. */
    if (overview->profiles == 0 || !can_stay_whole(request, overview) ||
        (overview->metric->gauge && overview->profiles > 1))
        return export_sum(request, error);

    g_autoptr(GPtrArray) profiles = load_profiles(request, grouping_for(request, overview), error);

    if (!profiles)
        return NULL;
    if (!worth_keeping_apart(profiles))
        return export_sum(request, error);
    return write_profiles(request, overview->metric, (struct profile **)profiles->pdata,
                          profiles->len, error);
}

static GBytes *export_report(const struct request *request, GError **error)
{
    g_autoptr(Sum) sum = question_sum(request->question, error);

    if (!sum)
        return NULL;

    GString *page = g_string_new(NULL);

    report_write(page, sum, request->title);
    return g_string_free_to_bytes(page);
}

static GBytes *export_upload(const struct request *request, GError **error)
{
    const struct question *question = request->question;
    g_autoptr(Overview) overview = query_overview(question->snapshot, &question->selection, error);

    if (!overview)
        return NULL;
    if (overview->profiles > 0 && !can_stay_whole(request, overview)) {
        set_error(error, ERROR_UNPROCESSABLE,
                  "the fieldprof format holds up to %d whole profiles, not reshaped or scaled; "
                  "%" G_GINT64_FORMAT " are selected",
                  MAX_WHOLE_PROFILES, overview->profiles);
        return NULL;
    }

    g_autoptr(GPtrArray) profiles = load_profiles(request, GROUP_BY_FUNCTION, error);

    return profiles ? wire_write((struct profile **)profiles->pdata, profiles->len, 0, error)
                    : NULL;
}

static const struct format *find_format(const char *name, GError **error)
{
    for (size_t i = 0; name && i < G_N_ELEMENTS(formats); i++)
        if (g_ascii_strcasecmp(name, formats[i].name) == 0)
            return &formats[i];
    set_error(error, ERROR_BAD_INPUT, "format must be %s%s%.100s", export_parameters[0].help,
              name ? ", not " : "", name ?: "");
    return NULL;
}

bool get_export(struct store *store, const struct api_request *api_request, struct api_reply *reply,
                GError **error)
{
    const struct format *format = find_format(request_text(api_request, "format"), error);
    g_autoptr(Question) question = format ? question_new(store, api_request, error) : NULL;
    g_autofree char *title = g_utf8_make_valid(
        request_text(api_request, "profile") ?: request_text(api_request, "q") ?: "all profiles", -1);
    struct request request = {format, question, request_text(api_request, "by"), title};
    uint64_t flow = 0;

    if (!question || !request_flow(api_request, "flow", &flow, error))
        return false;
    question->selection.flow = request_text(api_request, "flow") ? &flow : NULL;
    reply->bytes = format->export(&request, error);
    reply->content_type = format->content_type;
    reply->file_name = format->file_name;
    return reply->bytes;
}
