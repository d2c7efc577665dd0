#include "server/formats/json_out.h"

#include "server/formats/text.h"

#include <math.h>
#include <yajl/yajl_gen.h>

#define MILLISECOND_DIGITS 6

struct json_out {
    yajl_gen generator;
    GString *text;
};

static void append(void *text, const char *data, size_t size)
{
    if (size == 1)
        g_string_append_c(text, *data);
    else
        g_string_append_len(text, data, (gssize)size);
}

struct json_out *out_new(void)
{
    struct json_out *out = g_new(struct json_out, 1);

    *out = (struct json_out){yajl_gen_alloc(NULL), g_string_new(NULL)};
    yajl_gen_config(out->generator, yajl_gen_print_callback, append, out->text);
    return out;
}

GBytes *out_finish(struct json_out *out)
{
    GBytes *bytes = g_string_free_to_bytes(g_string_append_c(out->text, '\n'));

    yajl_gen_free(out->generator);
    g_free(out);
    return bytes;
}

static yajl_gen after_key(struct json_out *out, const char *key)
{
    if (key)
        yajl_gen_string(out->generator, (const unsigned char *)key, strlen(key));
    return out->generator;
}

void out_object(struct json_out *out, const char *key)
{
    yajl_gen_map_open(after_key(out, key));
}

void out_array(struct json_out *out, const char *key)
{
    yajl_gen_array_open(after_key(out, key));
}

void out_text(struct json_out *out, const char *key, const char *text)
{
    yajl_gen_string(after_key(out, key), (const unsigned char *)text, strlen(text));
}

void out_literal(struct json_out *out, const char *key, const char *json)
{
    yajl_gen_number(after_key(out, key), json, strlen(json));
}

void out_integer(struct json_out *out, const char *key, int64_t number)
{
    char text[DECIMAL_TEXT_SIZE];

    out_literal(out, key, decimal_text(number, 0, text));
}

void out_milliseconds(struct json_out *out, const char *key, int64_t ns)
{
    char text[DECIMAL_TEXT_SIZE];

    out_literal(out, key, decimal_text(ns, MILLISECOND_DIGITS, text));
}

void out_real(struct json_out *out, const char *key, double number)
{
    char text[G_ASCII_DTOSTR_BUF_SIZE];

    out_literal(out, key, isfinite(number) ? g_ascii_dtostr(text, sizeof text, number) : "null");
}

void out_end_object(struct json_out *out)
{
    yajl_gen_map_close(out->generator);
}

void out_end_array(struct json_out *out)
{
    yajl_gen_array_close(out->generator);
}
