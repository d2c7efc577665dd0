/* Writes JSON as it goes: a tree of Jansson's would take ten times the file's size. */
#ifndef FIELDPROF_FORMATS_JSON_OUT_H
#define FIELDPROF_FORMATS_JSON_OUT_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct json_out;

struct json_out *out_new(void);
/* Frees `out`. */
GBytes *out_finish(struct json_out *out);

/* Each writes a member of the open object or, with a NULL key, an element of the open array. */
void out_object(struct json_out *out, const char *key);
void out_array(struct json_out *out, const char *key);
void out_text(struct json_out *out, const char *key, const char *text);
void out_integer(struct json_out *out, const char *key, int64_t number);
/* Nanoseconds, written exactly as milliseconds. */
void out_milliseconds(struct json_out *out, const char *key, int64_t ns);
/* What is not finite becomes null. */
void out_real(struct json_out *out, const char *key, double number);
/* JSON text, written as it is. */
void out_literal(struct json_out *out, const char *key, const char *json);

void out_end_object(struct json_out *out);
void out_end_array(struct json_out *out);

#endif
