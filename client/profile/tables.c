#include "client/profile/tables.h"

#include <string.h>

#include "client/base/clock.h"
#include "client/markers/hooks.h"
#include "client/profile/generated_code.h"
#include "client/profile/module_identity.h"
#include "client/unwind/modules.h"

#define UNNAMED_CODE "[generated code]"
#define GENERATED_MODULE "[jit]"

static uint32_t fail(struct tables *tables)
{
    tables->arena->failed = true;
    return 0;
}

/* From here on, a frame of generated code is module 0 and one of the profile's strings. */
static uint64_t without_address(struct tables *tables, uint64_t frame)
{
    char late_name[CODE_NAME_SIZE];
    const char *name = late_name;
    size_t size;

    if (frame_module(frame) == NAMED_CODE_MODULE) {
        ProtobufCBinaryData text = tables->window->code_names.texts.items[frame_offset(frame) - 1];

        name = (const char *)text.data;
        size = text.len;
    } else if (frame_module(frame)) {
        return frame;
    } else if (!(size = generated_code_name(frame, NEVER, late_name))) {
        name = UNNAMED_CODE;
        size = strlen(name);
    }

    uint32_t number = strings_add(&tables->strings, name, size);

    return number ? frame_of(0, number) : fail(tables);
}

static uint32_t frame_index(struct tables *tables, uint64_t frame)
{
    frame = without_address(tables, frame);

    uint32_t *number = map_place(&tables->frame_numbers, frame);

    if (!number || !array_reserve(&tables->frames, 1))
        return fail(tables);
    if (!*number) {
        tables->frames.items[tables->frames.count++] = frame;
        *number = tables->frames.count;
    }
    return *number - 1;
}

uint32_t tables_node(struct tables *tables, uint32_t node)
{
    const struct node *nodes = tables->window->nodes.items;
    uint32_t unnumbered[STACK_MOST_FRAMES];
    size_t count = 0;

    /* Markers' stacks may have lengthened the tree. Fresh pages are zero. */
    if (!array_reserve(&tables->node_numbers, tables->window->nodes.count))
        return fail(tables);

    uint32_t *numbers = tables->node_numbers.items;

    for (; node >= FIRST_NODE && !numbers[node - FIRST_NODE];
         node = nodes[node - FIRST_NODE].parent)
        unnumbered[count++] = node - FIRST_NODE;
    if (!array_reserve(&tables->node_frame, count) ||
        !array_reserve(&tables->node_parent_distance, count))
        return fail(tables);

    uint32_t parent = node >= FIRST_NODE ? numbers[node - FIRST_NODE] : node;

    while (count > 0) {
        uint32_t index = unnumbered[--count];
        size_t row = tables->node_frame.count++;

        numbers[index] = FIRST_NODE + row;
        tables->node_frame.items[row] = frame_index(tables, nodes[index].frame);
        tables->node_parent_distance.items[tables->node_parent_distance.count++] =
            numbers[index] - parent;
        parent = numbers[index];
    }
    return parent;
}

uint32_t tables_label_set(struct tables *tables, uint32_t labels)
{
    if (!labels)
        return 0;

    uint32_t *number = map_place(&tables->label_set_numbers, labels);

    if (!number || !array_reserve(&tables->label_sets, 1))
        return fail(tables);
    if (!*number) {
        tables->label_sets.items[tables->label_sets.count++] = labels;
        *number = tables->label_sets.count;
    }
    return *number;
}

static void add_module(struct tables *tables, Fieldprof__Wire__Profile *profile, uint32_t module)
{
    Fieldprof__Wire__Module *message = arena_new(tables->arena, Fieldprof__Wire__Module, 1);

    if (!message)
        return;
    fieldprof__wire__module__init(message);
    if (module)
        module_identity_export(module, message);
    else
        message->name =
            (ProtobufCBinaryData){strlen(GENERATED_MODULE), (uint8_t *)GENERATED_MODULE};
    profile->modules[profile->n_modules++] = message;
}

static void export_frames(struct tables *tables, Fieldprof__Wire__Profile *profile,
                          void (*on_module)(uint32_t number))
{
    size_t count = tables->frames.count;
    uint16_t references[MOST_MODULES + 1] = {0};

    profile->modules =
        arena_new(tables->arena, Fieldprof__Wire__Module *, least(count, MOST_MODULES + 1));
    profile->frame_module = arena_new(tables->arena, uint32_t, count);
    profile->frame_name = arena_new(tables->arena, uint32_t, count);
    profile->frame_offset = tables->frames.items;
    profile->n_frame_module = profile->n_frame_offset = count;
    for (size_t i = 0; i < count && !tables->arena->failed; i++) {
        uint32_t module = frame_module(tables->frames.items[i]);
        uint64_t offset = frame_offset(tables->frames.items[i]);

        if (!references[module]) {
            add_module(tables, profile, module);
            references[module] = profile->n_modules;
            if (module && on_module)
                on_module(module);
        }
        profile->frame_module[i] = references[module];
        profile->frame_offset[i] = module ? offset : 0;
        if (!module) {
            profile->frame_name[i] = offset;
            profile->n_frame_name = count;
        }
    }
}

void tables_export(struct tables *tables, Fieldprof__Wire__Profile *profile,
                   void (*on_module)(uint32_t number))
{
    export_frames(tables, profile, on_module);
    profile->n_node_frame = profile->n_node_parent_distance = tables->node_frame.count;
    profile->node_frame = tables->node_frame.items;
    profile->node_parent_distance = tables->node_parent_distance.items;
    profile->n_strings = tables->strings.texts.count;
    profile->strings = tables->strings.texts.items;
    profile->n_label_sets = tables->label_sets.count;
    profile->label_sets =
        arena_new(tables->arena, Fieldprof__Wire__LabelSet *, profile->n_label_sets);
    for (size_t i = 0; i < profile->n_label_sets && profile->label_sets; i++)
        profile->label_sets[i] =
            (Fieldprof__Wire__LabelSet *)markers_label_set(tables->label_sets.items[i]);
}

void tables_free(struct tables *tables)
{
    array_free(&tables->node_numbers);
    array_free(&tables->node_parent_distance);
    array_free(&tables->node_frame);
    array_free(&tables->frames);
    array_free(&tables->label_sets);
    map_free(&tables->frame_numbers);
    map_free(&tables->label_set_numbers);
    strings_free(&tables->strings);
}
