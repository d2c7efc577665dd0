#include "server/symbols/dwarf_scopes.h"

#include <dwarf.h>

#define MAX_ENTRY_DEPTH 1000
/* C17, which is newer than libdw's header. */
#define LANGUAGE_C17 0x2c

/* What a function's copies, inlined or not, have in common. Named once all are known. */
struct function {
    Dwarf_Die die;
    const struct elf_symbol *symbol;
};

struct walker {
    const struct scope_walk *walk;
    GArray *functions;   /* struct function; a scope's name is its number here at first */
    GHashTable *numbers; /* from the place of a function's entry, to its number plus one */
    bool types_hold_code;
};

struct position {
    uint32_t scope;
    unsigned inline_depth;
    unsigned entry_depth;
    bool in_function;
};

static uint32_t function_number(struct walker *walker, const Dwarf_Die *copy)
{
    struct function function = {.die = *copy};
    Dwarf_Attribute origin;
    Dwarf_Die original;

    if (dwarf_formref_die(dwarf_attr(&function.die, DW_AT_abstract_origin, &origin), &original) &&
        !dwarf_hasattr(&function.die, DW_AT_linkage_name))
        function.die = original;

    uint32_t number = GPOINTER_TO_UINT(g_hash_table_lookup(walker->numbers, function.die.addr));

    if (!number) {
        number = g_array_append_val(walker->functions, function)->len;
        g_hash_table_insert(walker->numbers, function.die.addr, GUINT_TO_POINTER(number));
    }
    return number - 1;
}

/* Linkers leave the entries of discarded code in place, at 0 or at another address of no code. */
static bool add_ranges(const struct scope_walk *walk, Dwarf_Die *die, GError **error)
{
    Dwarf_Addr base = 0;
    Dwarf_Addr start = 0;
    Dwarf_Addr end = 0;
    ptrdiff_t offset = 0;

    while ((offset = walk->split ? split_unit_ranges(walk->split, die, offset, &base, &start, &end)
                                 : dwarf_ranges(die, offset, &base, &start, &end)) > 0) {
        if (spans_find(walk->symbols->code, start))
            spans_add(walk->spans, start, end, walk->scopes->len + 1);
    }
    return offset == 0 || refuse_dwarf(error, NULL);
}

static void note_symbol(const struct elf_symbols *symbols, struct function *function,
                        uint64_t address)
{
    const struct span *span = spans_find(symbols->spans, address);
    const struct elf_symbol *symbol = span ? elf_symbol_of(symbols, span) : NULL;

    if (symbol && symbol->start == address &&
        (!function->symbol || (function->symbol->is_local && !symbol->is_local)))
        function->symbol = symbol;
}

/* Moves the position into a function or an inlined call; its scope is NO_SCOPE if it has no code.
 */
static bool enter_scope(struct walker *walker, Dwarf_Die *die, struct position *position,
                        GError **error)
{
    const struct scope_walk *walk = walker->walk;
    struct table_scope scope = {.parent = position->scope};
    size_t first_span = walk->spans->len;

    position->scope = NO_SCOPE;
    position->inline_depth++;
    position->in_function = true;
    if (!dwarf_hasattr(die, DW_AT_low_pc) && !dwarf_hasattr(die, DW_AT_ranges))
        return true;
    if (!add_ranges(walk, die, error))
        return false;
    if (walk->spans->len == first_span)
        return true;
    scope.name = function_number(walker, die);
    if (scope.parent) {
        scope.call_file = line_reader_file(walk->lines, die_number(die, DW_AT_call_file));
        scope.call_line = die_number(die, DW_AT_call_line);
    } else {
        note_symbol(walk->symbols, &g_array_index(walker->functions, struct function, scope.name),
                    span_at(walk->spans, first_span)->start);
    }
    position->scope = g_array_append_val(walk->scopes, scope)->len;
    return true;
}

static bool walk_children(struct walker *walker, Dwarf_Die *parent, struct position position,
                          GError **error);

static bool walk_entry(struct walker *walker, Dwarf_Die *die, struct position position,
                       GError **error)
{
    switch (dwarf_tag(die)) {
    case DW_TAG_invalid:
        return refuse_dwarf(error, NULL);
    case DW_TAG_subprogram:
        if (dwarf_hasattr(die, DW_AT_declaration))
            return true;
        position.scope = NO_SCOPE;
        position.inline_depth = 0;
        return enter_scope(walker, die, &position, error) &&
               walk_children(walker, die, position, error);
    case DW_TAG_inlined_subroutine:
        if (position.scope == NO_SCOPE || position.inline_depth == MAX_INLINE_DEPTH)
            return true;
        return enter_scope(walker, die, &position, error) &&
               walk_children(walker, die, position, error);
    case DW_TAG_class_type:
    case DW_TAG_enumeration_type:
    case DW_TAG_structure_type:
    case DW_TAG_union_type:
        /* C++ compilers describe a method's code outside its class, unless the class is local. */
        return !(position.in_function || walker->types_hold_code) ||
               walk_children(walker, die, position, error);
    case DW_TAG_catch_block:
    case DW_TAG_lexical_block:
    case DW_TAG_module:
    case DW_TAG_namespace:
    case DW_TAG_try_block:
        return walk_children(walker, die, position, error);
    default:
        return true;
    }
}

static bool walk_children(struct walker *walker, Dwarf_Die *parent, struct position position,
                          GError **error)
{
    Dwarf_Die child;
    int status = dwarf_child(parent, &child);

    if (++position.entry_depth > MAX_ENTRY_DEPTH)
        return refuse_dwarf(error, "its entries nest too deeply");
    for (; status == 0; status = dwarf_siblingof(&child, &child))
        if (!walk_entry(walker, &child, position, error))
            return false;
    return status > 0 || refuse_dwarf(error, NULL);
}

static void name_scopes(const struct walker *walker, bool has_scopes)
{
    const struct scope_walk *walk = walker->walk;
    g_autofree uint32_t *names = g_new(uint32_t, walker->functions->len);

    for (size_t i = 0; i < walker->functions->len; i++) {
        struct function *function = &g_array_index(walker->functions, struct function, i);

        names[i] = namer_name(walk->namer, &function->die, function->symbol, has_scopes);
    }
    for (size_t i = 0; i < walk->scopes->len; i++) {
        struct table_scope *scope = &g_array_index(walk->scopes, struct table_scope, i);

        scope->name = names[scope->name];
    }
}

static bool is_c(uint64_t language)
{
    return language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 ||
           language == DW_LANG_C11 || language == LANGUAGE_C17;
}

static bool is_c_plus_plus(uint64_t language)
{
    return language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_03 ||
           language == DW_LANG_C_plus_plus_11 || language == DW_LANG_C_plus_plus_14;
}

bool walk_scopes(const struct scope_walk *walk, Dwarf_Die *unit, GError **error)
{
    uint64_t language = die_number(unit, DW_AT_language);

    /* An assembler writes an entry for each alias; the ELF symbols know which to prefer. */
    if (language == DW_LANG_Mips_Assembler && walk->symbols->symbols->len)
        return true;

    g_autoptr(GArray) functions = g_array_new(false, false, sizeof(struct function));
    g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL);
    struct walker walker = {walk, functions, numbers, !is_c(language) && !is_c_plus_plus(language)};

    if (!walk_children(&walker, unit, (struct position){0}, error))
        return false;
    name_scopes(&walker, !is_c(language));
    spans_flatten(walk->spans);
    return true;
}
