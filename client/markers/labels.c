/* Sample labels. A set is numbered by its text: NAME NUL VALUE NUL for each, in order of name. */
#include <errno.h>
#include <string.h>

#include "client/base/array.h"
#include "client/base/built_in_labels.h"
#include "client/markers/hooks.h"
#include "client/markers/lanes.h"
#include "client/markers/record.h"
#include "client/markers/switches.h"

#define SET_SIZE_LIMIT 512
#define NAME_SIZE_LIMIT 128
#define LABELS_PER_SET_LIMIT 16

struct set_text {
    char bytes[SET_SIZE_LIMIT];
    size_t size;
    size_t count;
    bool too_large;
};

static struct names sets;

/* The reporter's thread makes these as it needs them. */
static const Fieldprof__Wire__LabelSet *messages[NAMES_LIMIT];
static struct arena message_memory;

static const char *after(const char *text)
{
    return text + strlen(text) + 1;
}

static void append(struct set_text *set, const char *name, const char *value)
{
    size_t name_size = strlen(name) + 1;
    size_t value_size = strlen(value) + 1;

    if (name_size > NAME_SIZE_LIMIT || name_size + value_size > sizeof set->bytes - set->size ||
        ++set->count > LABELS_PER_SET_LIMIT) {
        set->too_large = true;
        return;
    }
    memcpy(set->bytes + set->size, name, name_size);
    memcpy(set->bytes + set->size + name_size, value, value_size);
    set->size += name_size + value_size;
}

int fieldprof_sample_label(const char *name, const char *value)
{
    struct set_text set;
    size_t size;
    const char *old = names_bytes(&sets, markers_own_labels(), &size);
    const char *end = old + size;

    if (!name || !*name || is_built_in_label(name))
        return -EINVAL;
    set.size = set.count = 0;
    set.too_large = false;
    for (; old < end && strcmp(old, name) < 0; old = after(after(old)))
        append(&set, old, after(old));
    if (value && *value)
        append(&set, name, value);
    for (; old < end; old = after(after(old)))
        if (strcmp(old, name) != 0)
            append(&set, old, after(old));
    if (set.too_large)
        return -E2BIG;

    uint32_t number = set.size ? names_number(&sets, set.bytes, set.size) : 0;

    if (set.size && !number)
        return -ENOSPC;
    record_set_labels(number);
    return 0;
}

uint32_t markers_thread_labels(uint32_t thread)
{
    const struct lane *lane = lane_of_thread(thread);

    return lane ? lane->labels : 0;
}

static const Fieldprof__Wire__LabelSet *make_message(uint32_t number)
{
    Fieldprof__Wire__LabelSet *set = arena_new(&message_memory, Fieldprof__Wire__LabelSet, 1);
    Fieldprof__Wire__Label **rows =
        arena_new(&message_memory, Fieldprof__Wire__Label *, LABELS_PER_SET_LIMIT);
    size_t size;
    const char *name = names_bytes(&sets, number, &size);

    if (!set || !rows)
        return NULL;
    fieldprof__wire__label_set__init(set);
    set->labels = rows;
    for (const char *end = name + size; name < end; name = after(after(name))) {
        Fieldprof__Wire__Label *label = arena_new(&message_memory, Fieldprof__Wire__Label, 1);

        if (!label)
            return NULL;
        fieldprof__wire__label__init(label);
        label->name = (ProtobufCBinaryData){strlen(name), (uint8_t *)name};
        label->value = (ProtobufCBinaryData){strlen(after(name)), (uint8_t *)after(name)};
        rows[set->n_labels++] = label;
    }
    return set;
}

const Fieldprof__Wire__LabelSet *markers_label_set(uint32_t labels)
{
    static const Fieldprof__Wire__LabelSet empty = FIELDPROF__WIRE__LABEL_SET__INIT;

    if (!messages[labels])
        messages[labels] = make_message(labels);
    return messages[labels] ? messages[labels] : &empty;
}
