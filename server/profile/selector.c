#include "server/profile/selector.h"

#include "server/profile/profile.h"

#include <string.h>
#include <time.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

/* Backtracking steps for one text: about a millisecond, far above what an honest pattern takes. */
#define MATCH_LIMIT 200000
/* The patterns of one selector share these three. A step can scan the whole text or save
 * thousands of groups, and texts are many, so the steps alone bound neither time nor memory. */
#define HEAP_LIMIT_KIB 32768
#define FIRST_CPU_NS NS_PER_SECOND
#define CPU_NS_PER_TEXT (100 * NS_PER_US)
/* Reading the CPU clock takes longer than most matches, so one match stands for this many. */
#define TIMED_ONE_IN 16
#define QUOTES "\"'`"

struct pattern {
    pcre2_code *code;
    pcre2_match_data *match;
    pcre2_match_context *limits;
    int64_t cpu_ns_left;
    int64_t cpu_ns_per_text;
    uint64_t texts;
    bool gave_up;
};

static void share_limits(struct pattern *pattern, int sharers)
{
    pcre2_set_heap_limit(pattern->limits, HEAP_LIMIT_KIB / sharers);
    pattern->cpu_ns_left = FIRST_CPU_NS / sharers;
    pattern->cpu_ns_per_text = CPU_NS_PER_TEXT / sharers;
}

struct pattern *pattern_new(const char *expression, GError **error)
{
    const uint32_t options =
        PCRE2_ANCHORED | PCRE2_ENDANCHORED | PCRE2_DOTALL | PCRE2_UTF | PCRE2_MATCH_INVALID_UTF;
    int fault = 0;
    PCRE2_SIZE offset = 0;
    pcre2_code *code = pcre2_compile((PCRE2_SPTR)expression, PCRE2_ZERO_TERMINATED, options, &fault,
                                     &offset, NULL);

    if (!code && fault != PCRE2_ERROR_HEAP_FAILED) {
        PCRE2_UCHAR message[256];

        pcre2_get_error_message(fault, message, sizeof message);
        set_error(error, ERROR_BAD_INPUT, "bad regular expression \"%.200s\": %s", expression,
                  (char *)message);
        return NULL;
    }

    struct pattern *pattern = g_new0(struct pattern, 1);

    pattern->code = code;
    pattern->match = pcre2_match_data_create(1, NULL);
    pattern->limits = pcre2_match_context_create(NULL);
    if (!code || !pattern->match || !pattern->limits)
        g_error("out of memory");
    pcre2_set_match_limit(pattern->limits, MATCH_LIMIT);
    share_limits(pattern, 1);
    return pattern;
}

void pattern_free(struct pattern *pattern)
{
    if (!pattern)
        return;
    pcre2_match_context_free(pattern->limits);
    pcre2_match_data_free(pattern->match);
    pcre2_code_free(pattern->code);
    g_free(pattern);
}

static int64_t cpu_ns(void)
{
    struct timespec time;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * NS_PER_SECOND + time.tv_nsec;
}

bool pattern_matches(struct pattern *pattern, const char *text)
{
    if (pattern->gave_up)
        return false;

    bool timed = ++pattern->texts % TIMED_ONE_IN == 0;
    int64_t start_ns = timed ? cpu_ns() : 0;
    int result = pcre2_match(pattern->code, (PCRE2_SPTR)text, PCRE2_ZERO_TERMINATED, 0, 0,
                             pattern->match, pattern->limits);

    if (timed)
        pattern->cpu_ns_left += TIMED_ONE_IN * (pattern->cpu_ns_per_text - (cpu_ns() - start_ns));
    pattern->gave_up = result < PCRE2_ERROR_NOMATCH || pattern->cpu_ns_left < 0;
    return result >= 0;
}

bool pattern_check(const struct pattern *pattern, GError **error)
{
    if (pattern && pattern->gave_up)
        return refuse(error, ERROR_UNPROCESSABLE,
                      "a regular expression takes too much time or memory; simplify it");
    return true;
}

struct parser {
    const char *start;
    const char *at;
    GError **error;
};

static bool expected(const struct parser *parser, const char *what)
{
    return refuse(parser->error, ERROR_BAD_INPUT,
                  "bad selector \"%.200s\": expected %s at character %td (write it like "
                  "product=\"app\",version!=1.0)",
                  parser->start, what, parser->at - parser->start + 1);
}

/* Skips blanks, and then the token if it is next. */
static bool take(struct parser *parser, const char *token)
{
    while (g_ascii_isspace(*parser->at))
        parser->at++;
    if (!g_str_has_prefix(parser->at, token))
        return false;
    parser->at += strlen(token);
    return true;
}

/* An escape that means nothing keeps its backslash, so that "1\..*" works as well as "1\\..*". */
static void append_escaped(GString *text, char escaped)
{
    if (escaped == 'n')
        g_string_append_c(text, '\n');
    else if (escaped == 't')
        g_string_append_c(text, '\t');
    else if (strchr("\\" QUOTES, escaped))
        g_string_append_c(text, escaped);
    else
        g_string_append_printf(text, "\\%c", escaped);
}

/* Reads quoted text, or plain text up to one of `stops`. Returns NULL for an unclosed quote. */
static char *take_text(struct parser *parser, const char *stops)
{
    take(parser, "");
    if (!*parser->at || !strchr(QUOTES, *parser->at)) {
        size_t length = strcspn(parser->at, stops);

        parser->at += length;
        return g_strchomp(g_strndup(parser->at - length, length));
    }

    g_autoptr(GString) text = g_string_new(NULL);
    char quote = *parser->at++;

    for (; *parser->at != quote; parser->at++) {
        if (!*parser->at) {
            expected(parser, "a closing quote");
            return NULL;
        }
        if (*parser->at == '\\' && quote != '`' && parser->at[1])
            append_escaped(text, *++parser->at);
        else
            g_string_append_c(text, *parser->at);
    }
    parser->at++;
    return g_string_free(g_steal_pointer(&text), FALSE);
}

static bool take_matcher(struct parser *parser, struct matcher *matcher)
{
    matcher->name = take_text(parser, "=!~,{} \t\r\n" QUOTES);
    if (!matcher->name)
        return false;
    if (!*matcher->name)
        return expected(parser, "a label's name");

    bool is_pattern = take(parser, "=~");

    if (!is_pattern && take(parser, "!~"))
        is_pattern = matcher->negated = true;
    else if (!is_pattern && take(parser, "!="))
        matcher->negated = true;
    else if (!is_pattern && !take(parser, "==") && !take(parser, "="))
        return expected(parser, "=, !=, =~ or !~");
    matcher->lacks_value = take(parser, "") && (!*parser->at || strchr(",}", *parser->at));
    /* A plain value stops at "=", so that a forgotten comma is an error and not a long value. */
    matcher->value = take_text(parser, ",}=" QUOTES);
    if (matcher->value && is_pattern)
        matcher->pattern = pattern_new(matcher->value, parser->error);
    return matcher->value && (matcher->pattern || !is_pattern);
}

static struct matcher *add_matcher(struct selector *selector, GError **error)
{
    if (selector->count < MAX_MATCHERS)
        return &selector->matchers[selector->count++];
    set_error(error, ERROR_BAD_INPUT, "a selector has at most %d matchers", MAX_MATCHERS);
    return NULL;
}

static bool take_selector(struct parser *parser, struct selector *selector)
{
    bool braced = take(parser, "{");

    while (take(parser, "") && *parser->at && *parser->at != '}') {
        struct matcher *matcher = add_matcher(selector, parser->error);

        if (!matcher || !take_matcher(parser, matcher))
            return false;
        if (!take(parser, ","))
            break;
    }
    if (braced && !take(parser, "}"))
        return expected(parser, "a comma or }");
    take(parser, "");
    return !*parser->at || expected(parser, "a comma or the end");
}

static void share_limits_among_patterns(const struct selector *selector)
{
    int count = 0;

    for (size_t i = 0; i < selector->count; i++)
        count += selector->matchers[i].pattern != NULL;
    for (size_t i = 0; i < selector->count; i++)
        if (selector->matchers[i].pattern)
            share_limits(selector->matchers[i].pattern, count);
}

struct selector *selector_parse(const char *text, GError **error)
{
    g_autoptr(Selector) selector = g_new0(struct selector, 1);
    struct parser parser = {text ?: "", text ?: "", error};

    if (strlen(parser.start) > MAX_SELECTOR_BYTES) {
        set_error(error, ERROR_BAD_INPUT, "a selector has at most %d bytes", MAX_SELECTOR_BYTES);
        return NULL;
    }
    if (!take_selector(&parser, selector))
        return NULL;
    share_limits_among_patterns(selector);
    return g_steal_pointer(&selector);
}

void selector_free(struct selector *selector)
{
    for (size_t i = 0; selector && i < selector->count; i++) {
        g_free(selector->matchers[i].name);
        g_free(selector->matchers[i].value);
        pattern_free(selector->matchers[i].pattern);
    }
    g_free(selector);
}

bool selector_require(struct selector *selector, const char *name, const char *value,
                      GError **error)
{
    struct matcher *matcher = add_matcher(selector, error);

    if (matcher)
        *matcher = (struct matcher){.name = g_strdup(name), .value = g_strdup(value)};
    return matcher;
}

bool matcher_matches(const struct matcher *matcher, const char *value)
{
    bool equal = matcher->pattern ? pattern_matches(matcher->pattern, value)
                                  : strcmp(matcher->value, value) == 0;

    return equal != matcher->negated;
}

bool selector_check(const struct selector *selector, GError **error)
{
    for (size_t i = 0; selector && i < selector->count; i++)
        if (!pattern_check(selector->matchers[i].pattern, error))
            return false;
    return true;
}
