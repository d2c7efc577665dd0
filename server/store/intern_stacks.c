#include "server/store/intern_stacks.h"

#include "server/store/naming.h"
#include "server/store/stack_row.h"

static uint32_t intern_module(struct transaction *transaction,
                              const struct profile_content *content, uint32_t index)
{
    const struct module *module = &content->profile->tree->modules[index];
    const char *build_id = module->build_id ?: "";

    if (!*module->name && !*build_id)
        return 0;
    return dictionary_find(transaction->dictionary, &content->modules[index])
               ?: dictionary_add(transaction->dictionary, &content->modules[index],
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
                      transaction->dictionary, &content->frames[index],
                      naming_insert_frame(transaction, frame, &tree->modules[frame->module],
                                          intern_module(transaction, content, frame->module)));
}

/* `frame_rows` holds the rows of the profile's frames, as far as they are known. */
static int64_t insert_stack(struct transaction *transaction, const struct profile_content *content,
                            uint32_t segment, uint32_t parent_row, uint32_t *frame_rows)
{
    uint32_t frames[SEGMENT_FRAMES];
    struct stack_row stack = {.parent = parent_row,
                              .count = segment_frames(content, segment, frames)};

    for (size_t i = 0; i < stack.count; i++)
        if (!frame_rows[frames[i]])
            dictionary_prefetch(transaction->dictionary, &content->frames[frames[i]]);
    for (size_t i = 0; i < stack.count; i++)
        stack.frames[i] = frame_rows[frames[i]] =
            frame_rows[frames[i]] ?: intern_frame(transaction, content, frames[i]);
    return stack_row_insert(transaction->database, &stack);
}

uint32_t *intern_stacks(struct transaction *transaction, const struct profile_content *content)
{
    const struct segment *segments = content->segments;
    uint32_t *rows = g_new0(uint32_t, content->segment_count);
    g_autofree bool *needed = g_new(bool, content->segment_count);
    g_autofree uint32_t *frame_rows = g_new0(uint32_t, content->profile->tree->frame_count);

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
            rows[i] = dictionary_find(transaction->dictionary, &segments[i].hash)
                          ?: dictionary_add(transaction->dictionary, &segments[i].hash,
                                            insert_stack(transaction, content, i,
                                                         rows[segments[i].parent], frame_rows));
    }
    return rows;
}
