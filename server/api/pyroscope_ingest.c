/* Pyroscope's /ingest: one profile in the body, and what it is of in the parameters. */
#include "server/api/multipart.h"
#include "server/api/pyroscope.h"
#include "server/api/request.h"
#include "server/api/upload.h"
#include "server/formats/compression.h"
#include "server/formats/text.h"
#include "server/formats/units.h"
#include "server/profile/time_text.h"
#include "server/profile/validate.h"

#include <math.h>

#define DEFAULT_SAMPLE_RATE 100
#define MAX_CONFIG_BYTES 65536

const struct parameter ingest_parameters[] = {
    {"name", "APP{TAG=VALUE,...}", "The product and its labels"},
    {"from", "TIME", "The start, for a profile that doesn't give its own"},
    {"until", "TIME", "The end"},
    {"format", "FORMAT", "pprof, folded, lines or speedscope; the content decides otherwise"},
    {"sampleRate", "HZ", "Turns folded samples into CPU time; 100 by default"},
    {"units", "UNIT", "What folded stacks count: samples, objects, bytes and the like"},
    {0},
};

void pyroscope_set_tag(struct labels *labels, const char *name, const char *value)
{
    static const struct label renamed[] = {
        {"service_name", "product"}, {"__session_id__", "run"}, {"__name__", "profile_type"}};

    for (size_t i = 0; i < G_N_ELEMENTS(renamed); i++)
        if (strcmp(name, renamed[i].name) == 0)
            name = renamed[i].value;
    /* The others with this prefix are switches for Pyroscope's own server. */
    if (*value && !g_str_has_prefix(name, "__"))
        labels_set(labels, name, value);
}

/* Older agents end the application's name with the kind of profile. Cuts that off. */
static const char *take_kind(char *application)
{
    static const char *const kinds[] = {
        "cpu",         "itimer",         "wall",       "alloc_objects", "alloc_space",
        "inuse_space", "inuse_objects",  "goroutines", "mutex_count",   "mutex_duration",
        "block_count", "block_duration", "lock_count", "lock_duration"};
    char *dot = strrchr(application, '.');

    for (size_t i = 0; dot && dot > application && i < G_N_ELEMENTS(kinds); i++) {
        if (strcmp(dot + 1, kinds[i]) == 0) {
            *dot = 0;
            return kinds[i];
        }
    }
    return NULL;
}

static bool read_name(const char *name, struct labels *labels, const char **kind, GError **error)
{
    g_auto(GStrv) halves = g_strsplit(name ?: "", "{", 2);

    if (!halves[0] || !*g_strstrip(halves[0]))
        return refuse(error, ERROR_BAD_INPUT,
                      "name must give the application, as in app{env=test}");
    *kind = take_kind(halves[0]);
    labels_set(labels, "product", halves[0]);
    if (!halves[1])
        return true;
    if (!g_str_has_suffix(g_strchomp(halves[1]), "}"))
        return refuse(error, ERROR_BAD_INPUT, "name does not end with the brace that it opens");
    halves[1][strlen(halves[1]) - 1] = 0;

    g_auto(GStrv) tags = g_strsplit(halves[1], ",", 0);

    for (char **tag = tags; *tag; tag++) {
        g_auto(GStrv) pair = g_strsplit(g_strstrip(*tag), "=", 2);

        if (pair[0] && !pair[1])
            return refuse(error, ERROR_BAD_INPUT, "the tag \"%.100s\" in name has no value", *tag);
        if (pair[0])
            pyroscope_set_tag(labels, g_strstrip(pair[0]), g_strstrip(pair[1]));
        if (labels->count > MAX_LABELS)
            return refuse(error, ERROR_BAD_INPUT, "name has more than %d tags", MAX_LABELS);
    }
    return true;
}

/* A number's unit goes by its count of digits. */
static bool read_time(const struct api_request *request, const char *name, int64_t *unix_ns,
                      GError **error)
{
    static const int64_t units[] = {[13] = NS_PER_MS, [16] = NS_PER_US, [19] = 1};
    const char *text = request_text(request, name) ?: "";
    size_t digits = strlen(text);
    gint64 number = 0;

    if (digits < G_N_ELEMENTS(units) && units[digits] &&
        g_ascii_string_to_signed(text, 10, 0, G_MAXINT64 / units[digits], &number, NULL)) {
        *unix_ns = number * units[digits];
        return true;
    }

    g_autofree char *date = digits == strlen("YYYYMMDD")
                                ? g_strdup_printf("%.4s-%.2s-%.2s", text, text + 4, text + 6)
                                : NULL;

    return (date && time_parse(date, unix_ns, NULL)) || request_time(request, name, unix_ns, error);
}

static bool read_range(const struct api_request *request, struct profile *profile, GError **error)
{
    int64_t from_ns = 0;
    int64_t until_ns = 0;

    if (!read_time(request, "from", &from_ns, error) ||
        !read_time(request, "until", &until_ns, error))
        return false;
    if (!profile->start_ns && plausible_time((double)from_ns))
        profile->start_ns = from_ns;
    if (!profile->duration_ns && from_ns > 0 && until_ns > from_ns &&
        until_ns - from_ns <= MAX_TOTAL)
        profile->duration_ns = until_ns - from_ns;
    return true;
}

/* Folded stacks have only numbers. The parameters say of what. */
static bool describe_counts(const struct api_request *request, const char *kind,
                            struct profile *profile, GError **error)
{
    const char *units = request_text(request, "units") ?: "samples";
    struct metric *counted = &g_array_index(profile->metrics, struct metric, 0);
    bool is_time = !kind || g_strv_contains((const char *[]){"cpu", "itimer", "wall", NULL}, kind);
    double rate = 0;

    if (!is_time || strcmp(units, "samples") != 0) {
        counted->name = is_time ? call_tree_text(profile->tree, units, -1) : kind;
        counted->unit = strcmp(units, UNIT_BYTES) == 0 || g_str_has_suffix(counted->name, "_space")
                            ? UNIT_BYTES
                        : g_str_has_suffix(units, UNIT_TIME) ? UNIT_TIME
                                                             : UNIT_COUNT;
        counted->gauge = g_strcmp0(request_text(request, "aggregationType"), "average") == 0 ||
                         (kind && is_gauge(kind));
        return true;
    }
    if (!request_number(request, "sampleRate", &rate, error))
        return false;
    profile->period_ns = llrint(NS_PER_SECOND / (rate >= 1 ? rate : DEFAULT_SAMPLE_RATE));

    const struct lane *counts = profile->lanes->pdata[0];
    struct metric time = {.name = g_strcmp0(kind, "wall") == 0 ? "wall" : "cpu", .unit = UNIT_TIME};
    uint32_t metrics[] = {0, profile_metric(profile, &time)};
    struct lane *both = profile_lane(profile, 0, NULL, metrics, G_N_ELEMENTS(metrics), false);

    for (size_t i = 0; i < counts->count; i++) {
        int64_t values[] = {counts->columns[0].values[i], 0};

        if (__builtin_mul_overflow(values[0], profile->period_ns, &values[1]))
            return refuse(error, ERROR_UNPROCESSABLE, "a count is too large");
        lane_append(both, counts->nodes[i], 0, values);
    }
    /* The index of lanes still points at the old one. */
    g_hash_table_remove_all(profile->lane_index);
    g_ptr_array_remove_index(profile->lanes, 0);
    return true;
}

/* Go's mutex and block profiles have the same sample types, and differ only in this. */
static bool apply_type_config(GBytes *config, struct profile *profile, GError **error)
{
    gsize size = 0;
    const char *text = config ? g_bytes_get_data(config, &size) : NULL;

    if (size == 0)
        return true;

    json_auto_t *types =
        size <= MAX_CONFIG_BYTES ? json_loadb(text, size, JSON_DECODE_ANY, NULL) : NULL;

    if (!types)
        return refuse(error, ERROR_BAD_INPUT, "sample_type_config is not JSON of at most %d bytes",
                      MAX_CONFIG_BYTES);
    for (guint i = 0; i < profile->metrics->len; i++) {
        struct metric *metric = &g_array_index(profile->metrics, struct metric, i);
        const json_t *type = json_object_get(types, metric->name);
        const char *name = json_string_value(json_object_get(type, "display-name"));
        const char *aggregation = json_string_value(json_object_get(type, "aggregation"));

        if (name && *name && strcmp(metric->name, "samples") != 0)
            metric->name = call_tree_text(profile->tree, name, -1);
        metric->gauge |= g_strcmp0(aggregation, "average") == 0;
    }
    return true;
}

/* In the format `lines`, each line is one sample. Stops once it is past the limit. */
static GBytes *count_lines(GBytes *body, size_t limit)
{
    gsize size = 0;
    const char *data = g_bytes_get_data(body, &size);
    struct lines lines = lines_of(data, size);
    GString *folded = g_string_new(NULL);

    for (struct span line; folded->len <= limit && lines_next(&lines, &line);) {
        line = span_trim(line);
        g_string_append_len(folded, line.start, (gssize)span_length(line));
        g_string_append(folded, span_length(line) ? " 1\n" : "\n");
    }
    return g_string_free_to_bytes(folded);
}

static struct import *read_body(const struct api_request *request, GBytes *body, GError **error)
{
    static const char *const unread[] = {"jfr", "trie", "tree", NULL};
    const char *format = request_text(request, "format") ?: "";
    size_t limit = import_limit(request->caller.max_unpacked_bytes);

    if (g_strv_contains(unread, format)) {
        set_error(error, ERROR_UNPROCESSABLE,
                  "the format %s is not read here: have the agent send pprof or folded", format);
        return NULL;
    }

    g_autoptr(GBytes) unpacked = unpack(body, limit, error);

    if (!unpacked)
        return NULL;
    /* An agent with nothing to report still reports. */
    if (g_bytes_get_size(unpacked) == 0)
        return import_new();
    if (strcmp(format, "lines") != 0)
        return import_read(unpacked, NULL, limit, error);

    g_autoptr(GBytes) counted = count_lines(unpacked, limit);

    g_clear_pointer(&unpacked, g_bytes_unref);
    return import_read(counted, "folded", limit, error);
}

struct import *ingest_read(const struct api_request *request, GError **error)
{
    g_auto(Labels) labels = {0};
    g_autoptr(GHashTable) parts = NULL;
    const char *kind = NULL;
    GBytes *body = request->body;

    if (!read_name(request_text(request, "name"), &labels, &kind, error))
        return NULL;
    if (body && is_multipart(request->content_type)) {
        parts = multipart_parse(request->content_type, body, error);
        if (!parts)
            return NULL;
        body = g_hash_table_lookup(parts, "profile");
    }
    /* With prev_profile, the profile counts from the process's start, and would count twice. */
    if (!body || (parts && g_hash_table_contains(parts, "prev_profile"))) {
        set_error(error, ERROR_UNPROCESSABLE, "the form must have profile, and no prev_profile");
        return NULL;
    }

    g_autoptr(Import) import = read_body(request, body, error);
    GBytes *config = parts ? g_hash_table_lookup(parts, "sample_type_config") : NULL;

    for (guint i = 0; import && i < import->profiles->len; i++) {
        struct profile *profile = import->profiles->pdata[i];

        if (!read_range(request, profile, error) || !apply_type_config(config, profile, error) ||
            (strcmp(import->format, "folded") == 0 &&
             !describe_counts(request, kind, profile, error)))
            return NULL;
    }
    if (!import || !upload_prepare(import, &(struct upload_details){.labels = &labels},
                                   &request->caller, error))
        return NULL;
    return g_steal_pointer(&import);
}

bool post_ingest(struct store *store, const struct api_request *request, struct api_reply *reply,
                 GError **error)
{
    g_autoptr(Import) import = ingest_read(request, error);

    reply->json = import ? upload_store(store, import, &request->caller, error) : NULL;
    return reply->json;
}
