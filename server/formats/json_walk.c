#include "server/formats/json_walk.h"

#include "server/profile/validate.h"

#include <math.h>
#include <yajl/yajl_parse.h>

/* An old .cpuprofile nests an object and an array for each frame. */
#define MAX_NESTING (2 * MAX_STACK_DEPTH + 16)

struct walker {
    const struct json_walk *walk;
    yajl_handle parser;
    GPtrArray *open;              /* the rules of the containers that we are in */
    const struct json_rule *next; /* for the coming value, or NULL to pass over it */
    size_t skipped_depth;
    GError **error;
};

static const struct json_rule *find_rule(const struct walker *walker, const struct span *key)
{
    const struct json_rule *container =
        walker->open->len ? walker->open->pdata[walker->open->len - 1] : NULL;
    int parent = container ? container->place : JSON_DOCUMENT;

    for (const struct json_rule *rule = walker->walk->rules; rule->place; rule++)
        if (rule->parent == parent &&
            (key ? rule->key && span_equals(*key, rule->key) : !rule->key))
            return rule;
    return NULL;
}

static bool take_value(struct walker *walker, enum json_kind kind, struct span text)
{
    static const char *const kinds[] = {"an object", "an array", "text", "a number",
                                        "a whole number"};
    const struct json_rule *rule = walker->next;
    struct json_value value = {.offset = yajl_get_bytes_consumed(walker->parser), .text = text};
    bool fits = kind == rule->kind;

    if (rule->kind == KIND_NUMBER || rule->kind == KIND_DETAIL)
        fits = span_number(text, &value.number);
    if (rule->kind == KIND_INTEGER)
        fits = span_number(text, &value.number) && fabs(value.number) <= MAX_TOTAL &&
               value.number == (double)(int64_t)value.number;
    if (fits)
        return walker->walk->on_value(walker->walk->context, rule->place, &value, walker->error);
    if (rule->kind == KIND_DETAIL)
        return true;
    if (rule->key)
        return refuse(walker->error, ERROR_BAD_INPUT, "\"%s\" must be %s", rule->key,
                      kinds[rule->kind]);
    return refuse(walker->error, ERROR_BAD_INPUT, "%s belongs here", kinds[rule->kind]);
}

static int on_scalar(struct walker *walker, enum json_kind kind, const char *text, size_t length)
{
    return !walker->next || walker->skipped_depth ||
           take_value(walker, kind, (struct span){text, text + length});
}

static int on_null(void *context)
{
    const struct walker *walker = context;

    return (walker->next && walker->next->key) || on_scalar(context, KIND_OTHER, "", 0);
}

static int on_boolean(void *walker, G_GNUC_UNUSED int value)
{
    return on_scalar(walker, KIND_OTHER, "", 0);
}

static int on_number(void *walker, const char *text, size_t length)
{
    return on_scalar(walker, KIND_NUMBER, text, length);
}

static int on_text(void *walker, const unsigned char *text, size_t length)
{
    return on_scalar(walker, KIND_TEXT, (const char *)text, length);
}

static int on_key(void *context, const unsigned char *text, size_t length)
{
    struct walker *walker = context;

    if (!walker->skipped_depth)
        walker->next =
            find_rule(walker, &(struct span){(const char *)text, (const char *)text + length});
    return true;
}

static int on_start(struct walker *walker, enum json_kind kind)
{
    if (walker->open->len + walker->skipped_depth >= MAX_NESTING)
        return refuse(walker->error, ERROR_UNPROCESSABLE, "it nests deeper than %d levels",
                      MAX_NESTING);
    if (!walker->next || walker->skipped_depth || walker->next->kind == KIND_DETAIL) {
        walker->skipped_depth++;
        return true;
    }
    if (!on_scalar(walker, kind, "", 0))
        return false;
    g_ptr_array_add(walker->open, (void *)walker->next);
    walker->next = kind == KIND_ARRAY ? find_rule(walker, NULL) : NULL;
    return true;
}

static int on_object(void *walker)
{
    return on_start(walker, KIND_OBJECT);
}

static int on_array(void *walker)
{
    return on_start(walker, KIND_ARRAY);
}

static int on_end(void *context)
{
    struct walker *walker = context;

    if (walker->skipped_depth) {
        walker->skipped_depth--;
        return true;
    }
    /* In an array, the next element has the same rule; in an object, a key comes first. */
    walker->next = g_ptr_array_steal_index(walker->open, walker->open->len - 1);
    return walker->walk->on_end(walker->walk->context, walker->next->place, walker->error);
}

bool json_locate(const struct input *input, size_t offset, GError **error)
{
    size_t line = 1;

    for (size_t i = 0; i < MIN(offset, input->size); i++)
        line += input->data[i] == '\n';
    g_prefix_error(error, "line %zu, offset %zu: ", line, offset);
    return false;
}

typedef struct yajl_handle_t JsonParser;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(JsonParser, yajl_free)

bool json_walk(const struct input *input, const struct json_walk *walk, GError **error)
{
    static const yajl_callbacks callbacks = {
        .yajl_null = on_null,
        .yajl_boolean = on_boolean,
        .yajl_number = on_number,
        .yajl_string = on_text,
        .yajl_start_map = on_object,
        .yajl_map_key = on_key,
        .yajl_end_map = on_end,
        .yajl_start_array = on_array,
        .yajl_end_array = on_end,
    };
    g_autoptr(GPtrArray) open = g_ptr_array_new();
    struct walker walker = {.walk = walk, .open = open, .error = error};
    g_autoptr(JsonParser) parser = walker.parser = yajl_alloc(&callbacks, NULL, &walker);

    /* The tree repairs what isn't UTF-8. */
    yajl_config(parser, yajl_dont_validate_strings, 1);
    yajl_config(parser, yajl_allow_comments, 1);
    walker.next = find_rule(&walker, NULL);

    yajl_status status = yajl_parse(parser, (const unsigned char *)input->data, input->size);

    if (status == yajl_status_error) {
        unsigned char *message = yajl_get_error(parser, 0, NULL, 0);

        set_error(error, ERROR_BAD_INPUT, "it is not JSON: %s", g_strchomp((char *)message));
        yajl_free_error(parser, message);
    }
    if (status != yajl_status_ok)
        return json_locate(input, yajl_get_bytes_consumed(parser), error);
    if (open->len == 0 && yajl_complete_parse(parser) == yajl_status_ok)
        return true;
    g_clear_error(error);
    set_error(error, ERROR_BAD_INPUT, "the JSON is cut short");
    return json_locate(input, input->size, error);
}

bool looks_like_json(const struct input *input)
{
    struct span text = span_trim((struct span){input->data, input->data + input->size});

    while (span_starts_with(text, "//") && span_contains(text, '\n'))
        text = span_trim((struct span){memchr(text.start, '\n', span_length(text)), text.end});
    if (span_starts_with(text, "["))
        text = span_trim((struct span){text.start + 1, text.end});
    /* A folded stack may start with a brace too, as in "{main}". */
    if (!span_starts_with(text, "{"))
        return false;
    text = span_trim((struct span){text.start + 1, text.end});
    return span_length(text) == 0 || *text.start == '"' || span_equals(text, "}");
}
