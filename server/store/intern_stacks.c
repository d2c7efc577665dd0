#include "server/store/intern_stacks.h"

#include "server/store/encoding.h"
#include "server/store/naming.h"

static uint32_t intern_module(struct transaction *transaction,
                              const struct profile_content *content, uint32_t index)
{
    const struct module *module = &content->profile->tree->modules[index];
    const char *build_id = module->build_id ?: "";

    if (!*module->name && !*build_id)
        return 0;
    return dictionary_find(transaction->dictionary, &content->modules[index])
               ?: dictionary_add(transaction->dictionary, CONTENT_MODULE, &content->modules[index],
                                 database_insert(transaction->database,
                                                 "INSERT INTO modules VALUES (NULL, ?, ?, ?, NULL)",
                                                 SQL_TEXT(build_id),
                                                 SQL_TEXT(*module->name ? module->name : build_id),
                                                 SQL_INTEGER(module->file_offsets)));
}

static uint32_t intern_frame(struct transaction *transaction, const struct profile_content *content,
                             uint32_t index)
{
    const struct call_tree *tree = content->profile->tree;
    const struct frame *frame = &tree->frames[index];

    return dictionary_find(transaction->dictionary, &content->frames[index])
               ?: dictionary_add(
                      transaction->dictionary, CONTENT_FRAME, &content->frames[index],
                      naming_insert_frame(transaction, frame, &tree->modules[frame->module],
                                          intern_module(transaction, content, frame->module)));
}

static int64_t insert_stack(struct transaction *transaction, const struct profile_content *content,
                            uint32_t segment, uint32_t parent_row, GString *json)
{
    uint32_t frames[SEGMENT_FRAMES];
    size_t count = segment_frames(content, segment, frames);

    for (size_t i = 0; i < count; i++)
        dictionary_prefetch(transaction->dictionary, &content->frames[frames[i]]);
    g_string_truncate(json, 0);
    for (size_t i = 0; i < count; i++)
        put_decimal(g_string_append_c(json, i ? ',' : '['),
                    intern_frame(transaction, content, frames[i]));
    g_string_append_c(json, ']');
    return database_insert(transaction->database, "INSERT INTO stacks VALUES (NULL, ?, ?)",
                           SQL_INTEGER(parent_row), SQL_TEXT(json->str));
}

uint32_t *intern_stacks(struct transaction *transaction, const struct profile_content *content)
{
    const struct segment *segments = content->segments;
    uint32_t *rows = g_new0(uint32_t, content->segment_count);
    g_autofree bool *needed = g_new(bool, content->segment_count);
    g_autoptr(GString) json = g_string_new(NULL);

    for (uint32_t i = 0; i < content->segment_count; i++) {
        needed[i] = segments[i].used;
        if (needed[i])
            dictionary_prefetch(transaction->dictionary, &segments[i].hash);
    }
    for (uint32_t i = content->segment_count - 1; i > 0; i--) {
        rows[i] = needed[i] ? dictionary_find(transaction->dictionary, &segments[i].hash) : 0;
        needed[segments[i].parent] |= needed[i] && !rows[i];
    }
    for (uint32_t i = 1; i < content->segment_count; i++) {
        /* Look again, since a profile may hold one stack twice. */
        if (needed[i] && !rows[i])
            rows[i] =
                dictionary_find(transaction->dictionary, &segments[i].hash)
                    ?: dictionary_add(
                           transaction->dictionary, CONTENT_STACK, &segments[i].hash,
                           insert_stack(transaction, content, i, rows[segments[i].parent], json));
    }
    return rows;
}

size_t stack_frames_parse(const char *json, uint32_t frames[static SEGMENT_FRAMES])
{
    size_t count = 0;

    for (; count < SEGMENT_FRAMES && *json == (count ? ',' : '['); count++) {
        frames[count] = 0;
        for (json++; *json >= '0' && *json <= '9'; json++)
            frames[count] = frames[count] * 10 + (*json - '0');
    }
    return *json == ']' ? count : 0;
}
