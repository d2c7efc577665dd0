#include "server/formats/pprof_tables.h"

#include "server/profile/validate.h"

/* A row of a table, with its share of an index. */
#define ROW_BYTES 64

struct string {
    struct span bytes;
    const char *text; /* NULL until it is needed */
};

struct mapping {
    uint64_t id;
    uint64_t bias; /* an address less this is an offset in the file */
    uint32_t module;
};

struct function {
    uint64_t id;
    const char *name;
    const char *file;
    size_t text_bytes;
};

struct protobuf_cursor pprof_fields(struct pprof_tables *tables, uint32_t number)
{
    return (struct protobuf_cursor){tables->extents[number], &tables->source};
}

const char *pprof_string(struct pprof_tables *tables, uint64_t index, const char *at)
{
    if (index >= tables->strings->len) {
        protobuf_fault(&tables->source, at, "it refers to a string that is not in the table");
        return "";
    }

    struct string *string = &g_array_index(tables->strings, struct string, index);

    if (span_length(string->bytes) > MAX_NAME_BYTES)
        protobuf_fault(&tables->source, at,
                       "a name has more than " G_STRINGIFY(MAX_NAME_BYTES) " bytes");
    else if (!string->text)
        string->text =
            input_text(tables->input, string->bytes.start, span_length(string->bytes), NULL);
    return string->text ?: "";
}

const void *pprof_find_elsewhere(const struct pprof_table *table, uint64_t id)
{
    ID_INDEX_FOR_EACH (row, &table->others, id_index_hash_number(id)) {
        if (*pprof_row(table, row) == id)
            return pprof_row(table, row);
    }
    return NULL;
}

static void add_row(struct pprof_tables *tables, struct pprof_table *table, const void *row,
                    const char *at)
{
    uint64_t id = *(const uint64_t *)row;

    /* Pyroscope's agent for .NET has a function 0. */
    if ((id == 0 && table != &tables->functions) || pprof_find(table, id))
        protobuf_fault(&tables->source, at, "an id is missing, or is used twice");
    if (id != table->rows->len + 1)
        id_index_add(&table->others, id_index_hash_number(id), table->rows->len);
    g_array_append_vals(table->rows, row, 1);
}

static struct pprof_table table_new(size_t row_size)
{
    return (struct pprof_table){.rows = g_array_new(FALSE, FALSE, row_size), .row_size = row_size};
}

static bool survey(struct pprof_tables *tables, GError **error)
{
    struct input *input = tables->input;
    struct protobuf_cursor cursor = {{input->data, input->data + input->size}, &tables->source};
    struct protobuf_field field;

    while (protobuf_next(&cursor, &field)) {
        if (field.number >= PPROF_FIELDS)
            continue;

        struct span *extent = &tables->extents[field.number];

        *extent = (struct span){extent->start ?: field.at, cursor.rest.start};
        tables->integers[field.number] = field.value;
        if (field.number != PPROF_STRING)
            continue;

        struct string string = {protobuf_enter(&tables->source, &field).rest, NULL};

        if (tables->strings->len == 0 && span_length(string.bytes) > 0)
            protobuf_fault(&tables->source, field.at, "the first string is not empty");
        if (!input_spend(input, sizeof string, error))
            return false;
        g_array_append_val(tables->strings, string);
    }
    if (tables->strings->len == 0)
        protobuf_fault(&tables->source, cursor.rest.end, "it ends without a string table");
    return protobuf_check(&tables->source, error);
}

static bool read_mapping(struct pprof_tables *tables, const struct protobuf_field *field,
                         GError **error)
{
    uint64_t values[PPROF_MAPPING_FIELDS];

    protobuf_integers(&tables->source, field, values, G_N_ELEMENTS(values));

    const char *file = pprof_string(tables, values[PPROF_MAPPING_FILE], field->at);
    g_autofree char *build_id =
        g_ascii_strdown(pprof_string(tables, values[PPROF_MAPPING_BUILD_ID], field->at), -1);
    struct module module = {
        .name = base_name(file),
        /* Some writers put in a word, such as "unknown". */
        .build_id = build_id[strspn(build_id, "0123456789abcdef")] ? "" : build_id,
        .file_offsets = true,
    };
    struct mapping mapping = {values[PPROF_ID],
                              values[PPROF_MAPPING_START] - values[PPROF_MAPPING_OFFSET],
                              call_tree_module(tables->tree, &module)};

    add_row(tables, &tables->mappings, &mapping, field->at);
    return input_spend(tables->input, 2 * ROW_BYTES + strlen(file) + strlen(build_id), error);
}

static bool read_function(struct pprof_tables *tables, const struct protobuf_field *field,
                          GError **error)
{
    uint64_t values[PPROF_FUNCTION_FIELDS];

    protobuf_integers(&tables->source, field, values, G_N_ELEMENTS(values));

    /* A system name stays mangled: a made-up one can keep a demangler busy for ever. */
    uint64_t name = values[PPROF_FUNCTION_NAME] ?: values[PPROF_FUNCTION_SYSTEM_NAME];
    struct function function = {
        .id = values[PPROF_ID],
        .name = pprof_string(tables, name, field->at),
        .file = pprof_string(tables, values[PPROF_FUNCTION_FILE], field->at),
    };

    function.text_bytes = strlen(function.name) + strlen(function.file);
    add_row(tables, &tables->functions, &function, field->at);
    return input_repeat(tables->input, function.text_bytes, error) &&
           input_spend(tables->input, ROW_BYTES, error);
}

static bool read_line(struct pprof_tables *tables, const struct protobuf_field *field,
                      uint32_t module, GError **error)
{
    uint64_t values[PPROF_LINE_FIELDS];

    protobuf_integers(&tables->source, field, values, G_N_ELEMENTS(values));

    const struct function *function = pprof_find(&tables->functions, values[PPROF_LINE_FUNCTION]);

    if (!function && values[PPROF_LINE_FUNCTION])
        protobuf_fault(&tables->source, field->at, "a line refers to a function that is missing");
    if (!function || !*function->name)
        return true;
    call_tree_append_frame(
        tables->tree,
        &(struct frame){
            .name = function->name,
            .file = *function->file ? function->file : NULL,
            .module = module,
            .line = values[PPROF_LINE_NUMBER] <= UINT32_MAX ? values[PPROF_LINE_NUMBER] : 0,
        });
    return input_repeat(tables->input, function->text_bytes, error) &&
           input_spend(tables->input, sizeof(struct frame) * 3 / 2, error);
}

static bool read_location(struct pprof_tables *tables, const struct protobuf_field *field,
                          GError **error)
{
    uint64_t values[PPROF_LOCATION_FIELDS];

    protobuf_integers(&tables->source, field, values, G_N_ELEMENTS(values));

    struct protobuf_cursor lines = protobuf_enter(&tables->source, field);
    struct protobuf_field line;
    /* pprof itself takes a missing mapping for none, and some writers rely on that. */
    const struct mapping *mapping = pprof_find(&tables->mappings, values[PPROF_LOCATION_MAPPING]);
    struct pprof_location location = {values[PPROF_ID], tables->tree->frame_count, 0};
    uint32_t module = mapping ? mapping->module : NO_MODULE;

    while (protobuf_next_of(&lines, PPROF_LOCATION_LINE, &line))
        if (!read_line(tables, &line, module, error))
            return false;
    if (tables->tree->frame_count == location.first_frame)
        call_tree_append_frame(tables->tree,
                               &(struct frame){.module = module,
                                               .offset = values[PPROF_LOCATION_ADDRESS] -
                                                         (module ? mapping->bias : 0)});
    location.frame_count = tables->tree->frame_count - location.first_frame;
    add_row(tables, &tables->locations, &location, field->at);
    /* Its frames share their text, and were charged without it. */
    tables->input->charged_frames = tables->tree->frame_count;
    return input_spend(tables->input, ROW_BYTES + sizeof(struct frame), error);
}

bool pprof_tables_read(struct pprof_tables *tables, GError **error)
{
    struct protobuf_field field;

    tables->source.start = tables->input->data;
    tables->strings = g_array_new(FALSE, FALSE, sizeof(struct string));
    tables->mappings = table_new(sizeof(struct mapping));
    tables->functions = table_new(sizeof(struct function));
    tables->locations = table_new(sizeof(struct pprof_location));
    if (!survey(tables, error))
        return false;
    for (struct protobuf_cursor all = pprof_fields(tables, PPROF_MAPPING);
         protobuf_next_of(&all, PPROF_MAPPING, &field);) {
        if (!read_mapping(tables, &field, error))
            return false;
    }
    for (struct protobuf_cursor all = pprof_fields(tables, PPROF_FUNCTION);
         protobuf_next_of(&all, PPROF_FUNCTION, &field);) {
        if (!read_function(tables, &field, error))
            return false;
    }
    for (struct protobuf_cursor all = pprof_fields(tables, PPROF_LOCATION);
         protobuf_next_of(&all, PPROF_LOCATION, &field);) {
        if (!read_location(tables, &field, error))
            return false;
    }
    return protobuf_check(&tables->source, error);
}

void pprof_tables_clear(struct pprof_tables *tables)
{
    struct pprof_table *all[] = {&tables->mappings, &tables->functions, &tables->locations};

    for (size_t i = 0; i < G_N_ELEMENTS(all); i++) {
        g_clear_pointer(&all[i]->rows, g_array_unref);
        id_index_clear(&all[i]->others);
    }
    g_clear_pointer(&tables->strings, g_array_unref);
}
