#include "server/formats/perf_lines.h"

/* The kernel keeps 15 bytes of a command's name, but converters write longer ones. */
#define MAX_COMMAND_WORDS 16
#define MAX_ADDRESS_DIGITS 16

static bool is_integer(struct span word)
{
    if (span_starts_with(word, "-"))
        word.start++;
    for (const char *digit = word.start; digit < word.end; digit++)
        if (!g_ascii_isdigit(*digit))
            return false;
    return span_length(word) > 0;
}

static bool ends_with(struct span word, char last)
{
    return span_length(word) > 1 && word.end[-1] == last;
}

static bool parse_thread(struct span word, uint32_t *thread)
{
    const char *slash = memchr(word.start, '/', span_length(word));
    struct span id = {slash ? slash + 1 : word.start, word.end};
    double number = 0;

    if (!is_integer(id) || (slash && !is_integer((struct span){word.start, slash})) ||
        !span_number(id, &number))
        return false;
    *thread = (uint32_t)CLAMP(number, 0, UINT32_MAX);
    return true;
}

static struct span without_modifiers(struct span event)
{
    const char *start = event.end;

    while (start > event.start && start[-1] && strchr("ukhIGHpPSDWebR", start[-1]))
        start--;
    if (start > event.start + 1 && start[-1] == ':')
        event.end = start - 1;
    return event;
}

/* The fields after the command. Each is optional, but their order is fixed. */
static bool parse_fields(struct span rest, struct perf_header *header)
{
    struct span word = span_take_first_word(&rest);
    bool has_thread = parse_thread(word, &header->thread);

    if (has_thread)
        word = span_take_first_word(&rest);
    header->has_cpu = span_starts_with(word, "[") && ends_with(word, ']') &&
                      is_integer((struct span){word.start + 1, word.end - 1});
    if (header->has_cpu)
        word = span_take_first_word(&rest);
    header->has_time = ends_with(word, ':') && span_contains(word, '.') &&
                       span_number((struct span){word.start, word.end - 1}, &header->seconds);
    if (!has_thread && !header->has_time)
        return false;

    const char *time_end = word.end;

    if (header->has_time)
        word = span_take_first_word(&rest);

    /* With no event between them, only its padding tells an address from a period. */
    struct span following = rest;
    bool is_address = word.end - time_end > MAX_ADDRESS_DIGITS && span_length(rest) > 0 &&
                      !ends_with(span_take_first_word(&following), ':');

    header->has_period = !is_address && is_integer(word) && span_number(word, &header->period);
    if (header->has_period)
        word = span_take_first_word(&rest);
    header->event = (struct span){word.start, word.start};
    if (ends_with(word, ':') && !g_ascii_isdigit(*word.start)) {
        header->event = without_modifiers((struct span){word.start, word.end - 1});
        header->rest = rest;
        return true;
    }
    header->rest = (struct span){word.start, rest.end};
    return header->has_time || (span_length(word) == 0 && !header->has_period);
}

/* A command may hold spaces and numbers, so it ends where the rest makes sense. */
bool perf_parse_header(struct span line, struct perf_header *header)
{
    struct span rest = line;

    for (int words = 0; words < MAX_COMMAND_WORDS; words++) {
        *header = (struct perf_header){.command = {line.start, span_take_first_word(&rest).end}};
        if (span_length(rest) == 0)
            return false;
        if (parse_fields(rest, header))
            return true;
    }
    return false;
}

/* Takes off the last bracket, which may hold others, as in "(/usr/bin/app (deleted))". */
static bool take_module(struct span *rest, struct span *module)
{
    int depth = 0;

    if (!ends_with(*rest, ')'))
        return false;
    for (const char *at = rest->end; at-- > rest->start;) {
        depth += (*at == ')') - (*at == '(');
        if (depth > 0)
            continue;
        if (at > rest->start && !g_ascii_isspace(at[-1]))
            return false;
        *module = (struct span){at + 1, rest->end - 1};
        *rest = span_trim((struct span){rest->start, at});
        return true;
    }
    return false;
}

static struct span without_offset(struct span symbol)
{
    const char *digits = symbol.end;

    while (digits > symbol.start && g_ascii_isxdigit(digits[-1]))
        digits--;
    if (digits - symbol.start > (ptrdiff_t)strlen("+0x") &&
        memcmp(digits - strlen("+0x"), "+0x", strlen("+0x")) == 0)
        symbol.end = digits - strlen("+0x");
    return symbol;
}

bool perf_parse_frame(struct span line, struct perf_frame *frame)
{
    struct span address = span_take_first_word(&line);

    *frame = (struct perf_frame){.module = {line.end, line.end}};
    if (span_length(address) == 0 || span_length(address) > MAX_ADDRESS_DIGITS)
        return false;
    for (const char *digit = address.start; digit < address.end; digit++) {
        if (!g_ascii_isxdigit(*digit))
            return false;
        frame->address = frame->address * 16 + g_ascii_xdigit_value(*digit);
    }
    frame->has_module_field = take_module(&line, &frame->module);
    frame->inlined = span_equals(frame->module, "inlined");
    frame->symbol = without_offset(line);
    if (span_equals(frame->symbol, "[unknown]"))
        frame->symbol.end = frame->symbol.start;
    if (frame->inlined || span_equals(frame->module, "[unknown]"))
        frame->module.end = frame->module.start;
    return true;
}
