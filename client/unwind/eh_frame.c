/* SIGNAL CONTEXT. */
#include "client/unwind/eh_frame.h"

#include "client/base/clock.h"
#include "client/unwind/cursor.h"

/* Version 1; a relative 32-bit pointer to .eh_frame; a 32-bit count; a table of 32-bit offsets.
 * GNU ld, gold, lld and mold all write this. */
#define USUAL_INDEX_FORMAT 0x3b031b01
#define LONGEST_ENTRY (1 << 24)
#define SEARCH_WAYS 8

enum pointer_encoding {
    POINTER_NATIVE = 0x00,
    POINTER_ULEB128 = 0x01,
    POINTER_UDATA2 = 0x02,
    POINTER_UDATA4 = 0x03,
    POINTER_UDATA8 = 0x04,
    POINTER_SLEB128 = 0x09,
    POINTER_SDATA2 = 0x0a,
    POINTER_SDATA4 = 0x0b,
    POINTER_SDATA8 = 0x0c,
    POINTER_FORMAT_MASK = 0x0f,
    POINTER_PC_RELATIVE = 0x10,
};

struct common_entry {
    uint8_t pointer_encoding;
    bool has_augmentation_data;
};

static uint64_t read_value(struct cursor *cursor, uint8_t encoding)
{
    switch (encoding & POINTER_FORMAT_MASK) {
    case POINTER_SDATA4:
        return (int32_t)cursor_fixed(cursor, 4);
    case POINTER_UDATA4:
        return cursor_fixed(cursor, 4);
    case POINTER_NATIVE:
    case POINTER_UDATA8:
    case POINTER_SDATA8:
        return cursor_fixed(cursor, 8);
    case POINTER_UDATA2:
        return cursor_fixed(cursor, 2);
    case POINTER_SDATA2:
        return (int16_t)cursor_fixed(cursor, 2);
    case POINTER_ULEB128:
        return cursor_unsigned(cursor);
    case POINTER_SLEB128:
        return cursor_signed(cursor);
    default:
        cursor->failed = true;
        return 0;
    }
}

/* Returns the address of the entry's end. */
static uintptr_t read_length(struct cursor *cursor)
{
    uint32_t length = cursor_fixed(cursor, 4);

    if (!length || length > LONGEST_ENTRY)
        cursor->failed = true;
    return cursor->at + length;
}

/* `letters` holds the augmentation string, first letter lowest. */
static void read_augmentation(struct cursor *cursor, uint64_t letters, struct common_entry *common,
                              struct frame_entry *entry)
{
    uint64_t size = cursor_unsigned(cursor);
    uintptr_t end = cursor->at + size;

    common->has_augmentation_data = true;
    for (; letters; letters >>= 8) {
        char letter = (char)letters;

        if (letter == 'R')
            common->pointer_encoding = cursor_byte(cursor);
        else if (letter == 'P')
            read_value(cursor, cursor_byte(cursor));
        else if (letter == 'L')
            cursor_byte(cursor);
        else if (letter == 'S')
            entry->is_signal_frame = true;
    }
    cursor->at = end;
}

static bool read_common_entry(struct cursor cursor, struct common_entry *common,
                              struct frame_entry *entry)
{
    uintptr_t end = read_length(&cursor);
    uint32_t id = cursor_fixed(&cursor, 4);
    uint8_t version = cursor_byte(&cursor);
    uint64_t letters = 0;
    uint8_t letter;

    for (unsigned shift = 0; (letter = cursor_byte(&cursor)); shift += 8) {
        if (shift == 64)
            return false;
        letters |= (uint64_t)letter << shift;
    }
    entry->code_alignment = cursor_unsigned(&cursor);
    entry->data_alignment = cursor_signed(&cursor);
    entry->return_register = version == 1 ? cursor_byte(&cursor) : cursor_unsigned(&cursor);
    if ((char)letters == 'z')
        read_augmentation(&cursor, letters, common, entry);
    else if (letters)
        return false;
    entry->common_program = (struct address_range){cursor.at, end};
    return !cursor.failed && id == 0 && (version == 1 || version == 3) && cursor.at <= end &&
           end - cursor.at <= LONGEST_ENTRY;
}

static bool read_entry(struct cursor cursor, struct frame_entry *entry)
{
    struct common_entry common = {.pointer_encoding = POINTER_NATIVE};
    uintptr_t end = read_length(&cursor);
    struct cursor at_common = cursor;

    __builtin_prefetch((const void *)(cursor.at + 64));
    *entry = (struct frame_entry){0};
    at_common.at -= cursor_fixed(&cursor, 4);
    if (cursor.failed || !read_common_entry(at_common, &common, entry))
        return false;

    uintptr_t base = common.pointer_encoding & POINTER_PC_RELATIVE ? cursor.at : 0;

    entry->function.low = base + read_value(&cursor, common.pointer_encoding);
    entry->function.high = entry->function.low + read_value(&cursor, common.pointer_encoding);
    if (common.has_augmentation_data) {
        uint64_t size = cursor_unsigned(&cursor);

        cursor.at += size;
    }
    entry->program = (struct address_range){cursor.at, end};
    return !cursor.failed && cursor.at <= end && end - cursor.at <= LONGEST_ENTRY;
}

bool eh_frame_index(const struct mapping *mapping, struct reader *memory, struct frame_index *index)
{
    const struct module *module = mapping->module;
    struct cursor cursor = {.memory = memory, .at = mapping->bias + module->frame_index};

    if (!module->frame_index)
        return false;
    mapping_expose(mapping, module->tables, memory);
    index->header = cursor.at;

    uint32_t format = cursor_fixed(&cursor, 4);

    cursor.at += 4;
    index->count = cursor_fixed(&cursor, 4);
    index->table = cursor.at;
    return format == USUAL_INDEX_FORMAT && index->count > 0;
}

bool eh_frame_find(const struct mapping *mapping, struct reader *memory, uintptr_t address,
                   struct frame_entry *entry)
{
    struct frame_index index;
    struct {
        int32_t function;
        int32_t entry;
    } row;

    if (!eh_frame_index(mapping, memory, &index))
        return false;

    uintptr_t first = index.table;
    intptr_t wanted = (intptr_t)(address - index.header);

    /* Cold tables are the usual case, so each round reads many rows whose misses overlap. */
    for (uint32_t count = index.count; count > 1;) {
        uint32_t stride = (count - 1) / SEARCH_WAYS + 1;
        uint32_t passed = 0;

        for (uint64_t at = stride; at < count; at += stride) {
            if (!reader_read(memory, first + at * sizeof row, &row, sizeof row))
                return false;
            passed += row.function <= wanted;
        }
        first += (uintptr_t)passed * stride * sizeof row;
        count = least(stride, count - passed * stride);
    }
    return reader_read(memory, first, &row, sizeof row) &&
           read_entry((struct cursor){.memory = memory, .at = index.header + row.entry}, entry) &&
           address >= entry->function.low && address < entry->function.high;
}
