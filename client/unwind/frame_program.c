/* Runs DWARF call frame instructions, for the registers that a walk follows. SIGNAL CONTEXT. */
#include "client/unwind/cursor.h"
#include "client/unwind/eh_frame.h"
#include "client/unwind/machine.h"

#define MOST_REMEMBERED 4
#define WORD ((int64_t)sizeof(uintptr_t))

enum opcode {
    CFA_NOP = 0x00,
    CFA_ADVANCE_LOC1 = 0x02,
    CFA_ADVANCE_LOC2 = 0x03,
    CFA_ADVANCE_LOC4 = 0x04,
    CFA_OFFSET_EXTENDED = 0x05,
    CFA_RESTORE_EXTENDED = 0x06,
    CFA_UNDEFINED = 0x07,
    CFA_SAME_VALUE = 0x08,
    CFA_REGISTER = 0x09,
    CFA_REMEMBER_STATE = 0x0a,
    CFA_RESTORE_STATE = 0x0b,
    CFA_DEF_CFA = 0x0c,
    CFA_DEF_CFA_REGISTER = 0x0d,
    CFA_DEF_CFA_OFFSET = 0x0e,
    CFA_DEF_CFA_EXPRESSION = 0x0f,
    CFA_EXPRESSION = 0x10,
    CFA_OFFSET_EXTENDED_SF = 0x11,
    CFA_DEF_CFA_SF = 0x12,
    CFA_DEF_CFA_OFFSET_SF = 0x13,
    CFA_VAL_OFFSET = 0x14,
    CFA_VAL_OFFSET_SF = 0x15,
    CFA_VAL_EXPRESSION = 0x16,
    CFA_AARCH64_NEGATE_RA_STATE = 0x2d,
    CFA_GNU_ARGS_SIZE = 0x2e,
    /* These three carry an operand in their low six bits. */
    CFA_ADVANCE_LOC = 0x40,
    CFA_OFFSET = 0x80,
    CFA_RESTORE = 0xc0,
    CFA_OPERAND_MASK = 0x3f,
};

/* Where the caller's value of a register is: at an offset from the CFA, or one of these. */
enum place {
    PLACE_UNCHANGED = INT32_MAX,
    PLACE_UNDEFINED = INT32_MAX - 1,
    PLACE_COMPLEX = INT32_MAX - 2,
};

enum column {
    COLUMN_RETURN,
    COLUMN_FP,
    COLUMN_SPARE,
    COLUMN_SP,
    COLUMN_COUNT
};

struct row {
    int32_t cfa_register; /* or PLACE_COMPLEX */
    int32_t cfa_offset;
    int32_t places[COLUMN_COUNT];
};

struct machine {
    struct cursor cursor;
    const struct frame_entry *entry;
    uintptr_t location;
    uintptr_t target;
    struct row row;
    struct row initial;
    struct row remembered[MOST_REMEMBERED];
    unsigned remembered_count;
    int32_t lowest_offset;
};

static int32_t narrow(uint64_t value)
{
    return (int64_t)value == (int32_t)value && (int32_t)value < PLACE_COMPLEX ? (int32_t)value
                                                                              : PLACE_COMPLEX;
}

static enum column column_of(const struct machine *machine, uint64_t number)
{
    if (number == machine->entry->return_register)
        return COLUMN_RETURN;
    if (number == DWARF_FP)
        return COLUMN_FP;
    if (number == DWARF_SP)
        return COLUMN_SP;
    return number == DWARF_SPARE ? COLUMN_SPARE : COLUMN_COUNT;
}

static void set_place(struct machine *machine, uint64_t number, int32_t place)
{
    enum column column = column_of(machine, number);

    if (column != COLUMN_COUNT)
        machine->row.places[column] = place;
    if (place < machine->lowest_offset)
        machine->lowest_offset = place;
}

static void restore_place(struct machine *machine, uint64_t number)
{
    enum column column = column_of(machine, number);

    if (column != COLUMN_COUNT)
        machine->row.places[column] = machine->initial.places[column];
}

static int32_t read_factored(struct machine *machine, bool is_signed)
{
    return narrow(cursor_leb128(&machine->cursor, is_signed) * machine->entry->data_alignment);
}

static uint64_t skip_block(struct cursor *cursor)
{
    uint64_t size = cursor_unsigned(cursor);

    cursor->at += (uint32_t)size;
    return size;
}

/* The one expression that is common is the linker's for x86-64's procedure linkage table:
 * rsp + 8, and 8 more once an entry has pushed its number. */
static void define_cfa_by_expression(struct machine *machine)
{
    static const uint8_t linkage[] = {0x77, 8, 0x80, 0, 0x3f, 0x1a, 0x30, 0x2a, 0x33, 0x24, 0x22};
    const size_t threshold_at = 6;
    uint8_t found[sizeof linkage];
    struct cursor *cursor = &machine->cursor;

    machine->row.cfa_register = PLACE_COMPLEX;
    if (skip_block(cursor) != sizeof found ||
        !reader_read(cursor->memory, cursor->at - sizeof found, found, sizeof found))
        return;
    for (size_t i = 0; i < sizeof found; i++)
        if (i != threshold_at && found[i] != linkage[i])
            return;

    uintptr_t threshold = found[threshold_at] - linkage[threshold_at];

    machine->row.cfa_register = DWARF_SP;
    machine->row.cfa_offset = machine->target % 16 >= threshold ? 2 * WORD : WORD;
}

static void run_register_instruction(struct machine *machine, uint8_t opcode)
{
    struct cursor *cursor = &machine->cursor;
    uint64_t number = cursor_unsigned(cursor);

    switch (opcode) {
    case CFA_OFFSET_EXTENDED:
    case CFA_OFFSET_EXTENDED_SF:
        set_place(machine, number, read_factored(machine, opcode == CFA_OFFSET_EXTENDED_SF));
        break;
    case CFA_RESTORE_EXTENDED:
        restore_place(machine, number);
        break;
    case CFA_UNDEFINED:
        set_place(machine, number, PLACE_UNDEFINED);
        break;
    case CFA_SAME_VALUE:
        set_place(machine, number, PLACE_UNCHANGED);
        break;
    case CFA_REGISTER:
    case CFA_VAL_OFFSET:
    case CFA_VAL_OFFSET_SF:
        cursor_unsigned(cursor);
        set_place(machine, number, PLACE_COMPLEX);
        break;
    case CFA_EXPRESSION:
    case CFA_VAL_EXPRESSION:
        skip_block(cursor);
        set_place(machine, number, PLACE_COMPLEX);
        break;
    case CFA_DEF_CFA:
        machine->row.cfa_register = narrow(number);
        machine->row.cfa_offset = narrow(cursor_unsigned(cursor));
        break;
    case CFA_DEF_CFA_SF:
        machine->row.cfa_register = narrow(number);
        machine->row.cfa_offset = read_factored(machine, true);
        break;
    case CFA_DEF_CFA_REGISTER:
        machine->row.cfa_register = narrow(number);
        break;
    default:
        cursor->failed = true;
    }
}

static void advance(struct machine *machine, uint64_t steps)
{
    machine->location += steps * machine->entry->code_alignment;
}

static void run_extended_instruction(struct machine *machine, uint8_t opcode)
{
    struct cursor *cursor = &machine->cursor;

    switch (opcode) {
    case CFA_DEF_CFA_OFFSET:
        machine->row.cfa_offset = narrow(cursor_unsigned(cursor));
        break;
    case CFA_DEF_CFA_OFFSET_SF:
        machine->row.cfa_offset = read_factored(machine, true);
        break;
    case CFA_DEF_CFA_EXPRESSION:
        define_cfa_by_expression(machine);
        break;
    case CFA_ADVANCE_LOC1:
    case CFA_ADVANCE_LOC2:
    case CFA_ADVANCE_LOC4:
        advance(machine, opcode == CFA_ADVANCE_LOC1   ? cursor_fixed(cursor, 1)
                         : opcode == CFA_ADVANCE_LOC2 ? cursor_fixed(cursor, 2)
                                                      : cursor_fixed(cursor, 4));
        break;
    case CFA_REMEMBER_STATE:
        if (machine->remembered_count == MOST_REMEMBERED)
            cursor->failed = true;
        else
            machine->remembered[machine->remembered_count++] = machine->row;
        break;
    case CFA_RESTORE_STATE:
        if (machine->remembered_count == 0)
            cursor->failed = true;
        else
            machine->row = machine->remembered[--machine->remembered_count];
        break;
    case CFA_GNU_ARGS_SIZE:
        cursor_unsigned(cursor);
        break;
    case CFA_NOP:
    case CFA_AARCH64_NEGATE_RA_STATE:
        break;
    default:
        run_register_instruction(machine, opcode);
    }
}

static void run(struct machine *machine, struct address_range program)
{
    struct cursor *cursor = &machine->cursor;

    cursor->at = program.low;
    while (cursor->at < program.high && !cursor->failed && machine->location <= machine->target) {
        uint8_t opcode = cursor_byte(cursor);
        uint8_t operand = opcode & CFA_OPERAND_MASK;

        if (opcode >= CFA_RESTORE)
            restore_place(machine, operand);
        else if (opcode >= CFA_OFFSET)
            set_place(machine, operand, read_factored(machine, false));
        else if (opcode >= CFA_ADVANCE_LOC)
            advance(machine, operand);
        else
            run_extended_instruction(machine, opcode);
    }
}

/* Turns a distance into words. False unless it is whole and within [low, high). */
static bool to_words(int64_t bytes, int64_t low, int64_t high, int64_t *words)
{
    *words = bytes / WORD;
    return bytes % WORD == 0 && *words >= low && *words < high;
}

static bool saved_words(int32_t place, int64_t return_words, int64_t *words)
{
    const int64_t limit = 1 << (RULE_SAVED_BITS - 1);

    *words = 0;
    return place == PLACE_UNCHANGED || place == PLACE_UNDEFINED ||
           (to_words(-(int64_t)place - return_words * WORD, -limit, limit, words) && *words);
}

static enum rule_kind kind_of_base(int32_t number)
{
    if (number == DWARF_SP)
        return RULE_FROM_SP;
    if (number == DWARF_FP)
        return RULE_FROM_FP;
    return number == DWARF_SPARE ? RULE_FROM_SPARE : RULE_COMPLEX;
}

static union rule rule_of(const struct row *row)
{
    int32_t return_place = row->places[COLUMN_RETURN];
    bool is_in_link_register = MACHINE_HAS_LINK_REGISTER && return_place == PLACE_UNCHANGED;
    int64_t cfa;
    int64_t returning = 0;
    int64_t fp;
    int64_t spare;

    if (return_place == PLACE_UNDEFINED)
        return (union rule){.kind = RULE_ROOT};
    if (row->places[COLUMN_SP] != PLACE_UNCHANGED ||
        !to_words(row->cfa_offset, 0, 1 << RULE_CFA_BITS, &cfa) ||
        !(is_in_link_register ||
          to_words(-(int64_t)return_place, 1, 1 << RULE_RETURN_BITS, &returning)) ||
        !saved_words(row->places[COLUMN_FP], returning, &fp) ||
        !saved_words(row->places[COLUMN_SPARE], returning, &spare))
        return (union rule){.kind = RULE_COMPLEX};
    return (union rule){.kind = kind_of_base(row->cfa_register),
                        .cfa_words = cfa,
                        .return_words = returning,
                        .fp_words = fp,
                        .spare_words = spare};
}

union rule eh_frame_rule(const struct frame_entry *entry, struct reader *memory, uintptr_t address,
                         uint64_t *saved_bytes)
{
    struct machine machine;

    if (entry->is_signal_frame)
        return (union rule){.kind = RULE_SIGNAL};
    machine.cursor = (struct cursor){.memory = memory};
    machine.entry = entry;
    machine.location = entry->function.low;
    machine.target = address;
    machine.remembered_count = 0;
    machine.lowest_offset = 0;
    machine.row = (struct row){
        .cfa_register = PLACE_COMPLEX,
        .places = {PLACE_UNCHANGED, PLACE_UNCHANGED, PLACE_UNCHANGED, PLACE_UNCHANGED}};
    machine.initial = machine.row;
    run(&machine, entry->common_program);
    machine.initial = machine.row;
    run(&machine, entry->program);
    if (saved_bytes)
        *saved_bytes = -(int64_t)machine.lowest_offset;
    return machine.cursor.failed ? (union rule){.kind = RULE_COMPLEX} : rule_of(&machine.row);
}
