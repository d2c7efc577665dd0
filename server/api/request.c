#include "server/api/request.h"

#include "server/profile/time_text.h"

#include <math.h>
#include <string.h>

#define BITS_PER_PREFIX 10

const struct parameter selection_parameters[] = {
    {"q", "SELECTOR", "Label matchers, such as product=\"app\",thread!=io"},
    {"metric", "NAME",
     "What to sum: cpu (the default), blocked, idle, wall, samples, or a file's own"},
    {"from", "TIME",
     "Profiles that start at this time or later: RFC 3339, a date, Unix seconds or now-7d"},
    {"until", "TIME", "Profiles that start before this time"},
    {"profile", "ID", "Only this profile"},
    {"marker", "NAME", "Only the time inside markers of this name"},
    {"scale", "fleet", "Divide startup and periodic profiles by the odds that they were taken"},
    {0},
};

const struct parameter reshaping_parameters[] = {
    {"focus", "FUNCTION", "Only this function and what it calls; inverted, its callers"},
    {"hide", "REGEX", "Give the time of matching functions to their callers"},
    {"hide_modules", "REGEX", "The same for all functions of matching modules"},
    {"by", "KEY",
     "What makes a frame: name (the default), function (name, module and file), line or module"},
    {"invert", NULL, "Start from the innermost functions, and go on to their callers"},
    {0},
};

const struct parameter limit_parameters[] = {
    {"limit", "N", "At most this many rows; 0 for all"},
    {0},
};

const char *request_text(const struct api_request *request, const char *name)
{
    const char *text = g_hash_table_lookup(request->parameters, name);

    return text && *text ? text : NULL;
}

bool request_check_filled(const struct api_request *request, const char *name, GError **error)
{
    return request_text(request, name) || !g_hash_table_contains(request->parameters, name) ||
           refuse(error, ERROR_BAD_INPUT, "%s is empty; give it a value, or leave it out", name);
}

bool request_choice(const struct api_request *request, const char *name, const char *const *choices,
                    int *choice, GError **error)
{
    const char *text = request_text(request, name);

    if (!text)
        return true;
    for (int i = 0; choices[i]; i++) {
        if (g_ascii_strcasecmp(text, choices[i]) == 0) {
            *choice = i;
            return true;
        }
    }

    g_autofree char *list = g_strjoinv(", ", (char **)choices);

    return refuse(error, ERROR_BAD_INPUT, "%s takes one of %s, not \"%.100s\"", name, list, text);
}

bool request_switch(const struct api_request *request, const char *name, bool *value,
                    GError **error)
{
    static const char *const off_and_on[] = {"0", "1", "false", "true", NULL};
    int choice = *value || g_hash_table_contains(request->parameters, name);

    if (!request_choice(request, name, off_and_on, &choice, error))
        return false;
    *value = choice % 2;
    return true;
}

bool request_count(const struct api_request *request, const char *name, size_t *value,
                   GError **error)
{
    const char *text = request_text(request, name);
    guint64 count = *value;

    if (text && !g_ascii_string_to_unsigned(text, 10, 0, G_MAXINT64, &count, NULL))
        return refuse(error, ERROR_BAD_INPUT, "%s takes a whole number, not \"%.100s\"", name,
                      text);
    *value = count;
    return true;
}

bool request_number(const struct api_request *request, const char *name, double *value,
                    GError **error)
{
    const char *text = request_text(request, name);
    char *end = NULL;
    double number = text ? g_ascii_strtod(text, &end) : *value;

    if (text && (*end || !isfinite(number)))
        return refuse(error, ERROR_BAD_INPUT, "%s takes a number, not \"%.100s\"", name, text);
    *value = number;
    return true;
}

bool request_time(const struct api_request *request, const char *name, int64_t *unix_ns,
                  GError **error)
{
    const char *text = request_text(request, name);

    if (!text || time_parse(text, unix_ns, error))
        return true;
    g_prefix_error(error, "%s: ", name);
    return false;
}

bool request_size(const struct api_request *request, const char *name, size_t *bytes,
                  GError **error)
{
    static const char prefixes[] = "kmgt";
    static const char *const endings[] = {"", "b", "ib", NULL};
    const char *text = request_text(request, name);
    char *end = NULL;

    if (!text)
        return true;

    double number = g_ascii_strtod(text, &end);
    g_autofree char *unit = g_strstrip(g_ascii_strdown(end, -1));
    const char *prefix = *unit ? strchr(prefixes, *unit) : NULL;

    if (prefix)
        number = ldexp(number, BITS_PER_PREFIX * (int)(prefix - prefixes + 1));
    if (end == text || !g_strv_contains(endings, prefix ? unit + 1 : unit) ||
        !(number >= 0 && number < (double)G_MAXSSIZE))
        return refuse(error, ERROR_BAD_INPUT, "%s takes a size such as 512M or 2G, not \"%.100s\"",
                      name, text);
    *bytes = (size_t)number;
    return true;
}

bool request_flow(const struct api_request *request, const char *name, uint64_t *flow,
                  GError **error)
{
    const char *text = request_text(request, name);
    const char *digits = text && g_ascii_strncasecmp(text, "0x", 2) == 0 ? text + 2 : text;

    return !text || g_ascii_string_to_unsigned(digits, 16, 0, G_MAXUINT64, flow, NULL) ||
           refuse(error, ERROR_BAD_INPUT, "a flow's id is 16 hexadecimal digits, not \"%.100s\"",
                  text);
}

bool request_limit(const struct api_request *request, size_t *limit, GError **error)
{
    if (!request_count(request, "limit", limit, error))
        return false;
    if (*limit == 0)
        *limit = SIZE_MAX;
    return true;
}

bool request_range(const struct api_request *request, const char *from, const char *until,
                   struct selection *selection, GError **error)
{
    int64_t from_ns = 0;
    int64_t until_ns = INT64_MAX;

    if (!request_time(request, from, &from_ns, error) ||
        !request_time(request, until, &until_ns, error))
        return false;
    if (request_text(request, from) && from_ns > until_ns)
        return refuse(error, ERROR_BAD_INPUT, "%s lies after %s", from, until);
    /* No profile starts before 1 ns, and an end of 0 would mean no end. */
    selection->from_ns = MAX(from_ns, 0);
    selection->until_ns = until_ns == INT64_MAX ? 0 : MAX(until_ns, 1);
    return true;
}

static bool read_selection(const struct api_request *request, struct question *question,
                           GError **error)
{
    static const char *const scales[] = {"none", "fleet", NULL};
    struct selection *selection = &question->selection;
    const char *profile = request_text(request, "profile");
    int scale = 0;

    selection->selector = question->selector = selector_parse(request_text(request, "q"), error);
    if (!question->selector || !request_range(request, "from", "until", selection, error) ||
        !request_choice(request, "scale", scales, &scale, error))
        return false;
    selection->scale_to_fleet = scale;
    selection->metric = request_text(request, "metric");
    selection->marker = request_text(request, "marker");
    if (profile) {
        question->profile = profile_id_from_text(profile);
        selection->profile = &question->profile;
    }
    return true;
}

static bool request_pattern(const struct api_request *request, const char *name,
                            struct pattern **pattern, GError **error)
{
    const char *text = request_text(request, name);

    *pattern = text ? pattern_new(text, error) : NULL;
    return !text || *pattern;
}

static bool read_reshaping(const struct api_request *request, struct reshaping *reshaping,
                           GError **error)
{
    static const char *const keys[] = {
        [FRAMES_BY_NAME] = "name",
        [FRAMES_BY_FUNCTION] = "function",
        [FRAMES_BY_LINE] = "line",
        [FRAMES_BY_MODULE] = "module",
        NULL,
    };
    int key = FRAMES_BY_NAME;

    if (!request_choice(request, "by", keys, &key, error))
        return false;
    reshaping->frames_by = key;
    reshaping->focus = request_text(request, "focus");
    return request_pattern(request, "hide", &reshaping->hide, error) &&
           request_pattern(request, "hide_modules", &reshaping->hide_modules, error) &&
           request_switch(request, "invert", &reshaping->invert, error);
}

struct question *question_new(struct store *store, const struct api_request *request,
                              GError **error)
{
    g_autoptr(Question) question = g_new0(struct question, 1);

    if (!read_selection(request, question, error) ||
        !read_reshaping(request, &question->reshaping, error))
        return NULL;
    question->snapshot = store_snapshot(store, error);
    return question->snapshot ? g_steal_pointer(&question) : NULL;
}

void question_free(struct question *question)
{
    snapshot_free(question->snapshot);
    selector_free(question->selector);
    pattern_free(question->reshaping.hide);
    pattern_free(question->reshaping.hide_modules);
    g_free(question);
}

struct sum *question_sum(const struct question *question, GError **error)
{
    return query_sum(question->snapshot, &question->selection, &question->reshaping, error);
}
