#include "server/cli/output.h"

#include "server/api/json_text.h"
#include "server/profile/profile.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

/* Controls, and the marks that break a line or reverse the direction of what follows. */
static bool upsets_terminals(gunichar character)
{
    return g_unichar_iscntrl(character) || (character >= 0x2028 && character <= 0x202e) ||
           (character >= 0x2066 && character <= 0x2069);
}

char *terminal_text(const char *text)
{
    GString *safe = g_string_sized_new(strlen(text));

    while (*text) {
        const char *start = text;

        while (g_ascii_isprint(*text))
            text++;
        g_string_append_len(safe, start, text - start);
        if (!*text)
            break;

        gunichar character = g_utf8_get_char_validated(text, -1);
        bool valid = g_unichar_validate(character);

        if (!valid || character < 0x80)
            g_string_append_printf(safe, "\\x%02x", (unsigned char)*text);
        else if (upsets_terminals(character))
            g_string_append_printf(safe, "\\u%04x", character);
        else
            g_string_append_unichar(safe, character);
        text = valid ? g_utf8_next_char(text) : text + 1;
    }
    return g_string_free(safe, FALSE);
}

char *terminal_vprintf(const char *format, va_list arguments)
{
    g_autofree char *text = g_strdup_vprintf(format, arguments);

    return terminal_text(text);
}

void print_line(FILE *stream, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *text = terminal_vprintf(format, arguments);
    va_end(arguments);
    fprintf(stream, "%s\n", text);
}

void print_notice(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *text = terminal_vprintf(format, arguments);
    va_end(arguments);
    fprintf(stderr, "%sfieldprof: %s\n", isatty(STDERR_FILENO) ? ERASE_LINE : "", text);
}

void print_json(const json_t *json)
{
    /* JSON escapes only the ASCII controls, and a terminal obeys others too. */
    size_t flags = isatty(STDOUT_FILENO) ? JSON_INDENT(2) | JSON_ENSURE_ASCII : JSON_COMPACT;
    g_autoptr(GBytes) text = json_text(json, flags);

    fwrite(g_bytes_get_data(text, NULL), 1, g_bytes_get_size(text), stdout);
}

/* Three digits, in the largest unit that leaves at least 1. */
static struct readable scaled(double value, double step, const char *const *units)
{
    struct readable result;
    size_t unit = 0;

    for (; fabs(value) >= 999.5 && units[unit + 1]; unit++)
        value /= step;

    int decimals = unit == 0 || fabs(value) >= 99.95 ? 0 : fabs(value) >= 9.995 ? 1 : 2;

    snprintf(result.text, sizeof result.text, "%.*f %s", decimals, value, units[unit]);
    return result;
}

static struct readable grouped(double value)
{
    struct readable result = {0};
    char digits[32];
    size_t length = 0;

    if (fabs(value) < 100 && value != round(value)) {
        snprintf(result.text, sizeof result.text, "%.3g", value);
        return result;
    }
    snprintf(digits, sizeof digits, "%.0f", fabs(value));
    if (value < 0)
        result.text[length++] = '-';
    for (const char *digit = digits; *digit; digit++) {
        if (digit > digits && strlen(digit) % 3 == 0)
            result.text[length++] = ',';
        result.text[length++] = *digit;
    }
    return result;
}

static struct readable readable_time(double ns)
{
    static const char *const short_units[] = {"ns", "us", "ms", "s", NULL};
    static const char *const long_units[] = {"s", "min", "h", NULL};
    double seconds = ns / NS_PER_SECOND;

    return fabs(seconds) < 999.5 ? scaled(ns, 1000, short_units) : scaled(seconds, 60, long_units);
}

struct readable readable_value(double value, const char *unit)
{
    static const char *const byte_units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", NULL};

    if (value != 0 && strcmp(unit, UNIT_TIME) == 0)
        return readable_time(value);
    if (value != 0 && strcmp(unit, "bytes") == 0)
        return scaled(value, 1024, byte_units);
    return grouped(value);
}

struct readable readable_share(double part, double whole)
{
    struct readable result = {"-"};

    if (whole != 0)
        snprintf(result.text, sizeof result.text, "%.1f%%", 100 * part / whole);
    return result;
}

struct readable readable_count(int64_t count, const char *noun)
{
    struct readable result = grouped((double)count);
    size_t length = strlen(result.text);

    snprintf(result.text + length, sizeof result.text - length, " %s%s", noun,
             count == 1 ? "" : "s");
    return result;
}

const char *member_text(const json_t *object, const char *name)
{
    const char *text = json_string_value(json_object_get(object, name));

    return text ? text : "";
}

int64_t member_integer(const json_t *object, const char *name)
{
    return json_integer_value(json_object_get(object, name));
}

double member_number(const json_t *object, const char *name)
{
    return json_number_value(json_object_get(object, name));
}

bool member_is_true(const json_t *object, const char *name)
{
    return json_is_true(json_object_get(object, name));
}
