#include "server/symbols/dwarf_names.h"

#include "server/symbols/dwarf_sections.h"
#include "server/symbols/names.h"

#include <dwarf.h>

#define MAX_REFERENCE_HOPS 8
#define MAX_SCOPE_DEPTH 64
#define MAX_ENCLOSING_FUNCTIONS 8
#define UNNAMED "{unnamed}"

struct function_namer {
    struct table_builder *builder;
    GHashTable *texts;    /* from a mangled name's place */
    GHashTable *children; /* from an entry's place, to a GArray of its Dwarf_Die in order */
};

struct declaration {
    const char *mangled;
    const char *name;
    Dwarf_Die die; /* where the source declares it, among its namespaces and classes */
};

struct function_namer *namer_new(struct table_builder *builder)
{
    struct function_namer *namer = g_new(struct function_namer, 1);

    namer->builder = builder;
    namer->texts = g_hash_table_new(NULL, NULL);
    namer->children = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    return namer;
}

void namer_free(struct function_namer *namer)
{
    g_hash_table_unref(namer->texts);
    g_hash_table_unref(namer->children);
    g_free(namer);
}

void namer_forget(struct function_namer *namer)
{
    g_hash_table_remove_all(namer->texts);
    g_hash_table_remove_all(namer->children);
}

static bool follow(Dwarf_Die *die, unsigned attribute)
{
    Dwarf_Attribute reference;
    Dwarf_Die target;

    if (!dwarf_formref_die(dwarf_attr(die, attribute, &reference), &target))
        return false;
    *die = target;
    return true;
}

static struct declaration find_declaration(const Dwarf_Die *die)
{
    struct declaration found = {.die = *die};

    for (int hop = 0; hop < MAX_REFERENCE_HOPS; hop++) {
        const char *linkage = die_text(&found.die, DW_AT_linkage_name)
                                  ?: die_text(&found.die, DW_AT_MIPS_linkage_name);

        if (linkage && is_mangled(linkage)) {
            found.mangled = linkage;
            break;
        }
        found.name = found.name ?: die_text(&found.die, DW_AT_name);
        if (!follow(&found.die, DW_AT_abstract_origin) && !follow(&found.die, DW_AT_specification))
            break;
    }
    if (!found.mangled && found.name && is_mangled(found.name))
        found.mangled = found.name;
    return found;
}

static const GArray *children_of(struct function_namer *namer, Dwarf_Die *parent)
{
    GArray *children = g_hash_table_lookup(namer->children, parent->addr);
    Dwarf_Die child;

    if (children)
        return children;
    children = g_array_new(false, false, sizeof child);
    for (int end = dwarf_child(parent, &child); !end; end = dwarf_siblingof(&child, &child))
        g_array_append_val(children, child);
    g_hash_table_insert(namer->children, parent->addr, children);
    return children;
}

/* Moves `die` to its child that is or holds `target`. dwarf_getscopes_die() would read the whole
 * unit again for each function. */
static bool step_towards(struct function_namer *namer, Dwarf_Die *die, const Dwarf_Die *target)
{
    const GArray *children = children_of(namer, die);
    size_t low = 0;

    for (size_t high = children->len; low < high;) {
        size_t middle = (low + high) / 2;

        if ((char *)g_array_index(children, Dwarf_Die, middle).addr <= (char *)target->addr)
            low = middle + 1;
        else
            high = middle;
    }
    if (low)
        *die = g_array_index(children, Dwarf_Die, low - 1);
    return low;
}

static void write_name(struct function_namer *namer, struct declaration *declaration, int nesting,
                       GString *name);

/* A function, or a class defined apart from its declaration, starts the name afresh. */
static void append_scope(struct function_namer *namer, Dwarf_Die *scope, int nesting, GString *name)
{
    int tag = dwarf_tag(scope);
    struct declaration declaration = find_declaration(scope);

    if (tag == DW_TAG_lexical_block)
        return;
    if (tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine ||
        declaration.die.addr != scope->addr)
        write_name(namer, &declaration, nesting + 1, name);
    else
        g_string_append(name, die_text(scope, DW_AT_name)
                                  ?: (tag == DW_TAG_namespace ? "(anonymous namespace)" : UNNAMED));
    g_string_append(name, "::");
}

/* Replaces `name`. GCC gives no mangled name to what only one unit can see. */
static void write_name(struct function_namer *namer, struct declaration *declaration, int nesting,
                       GString *name)
{
    Dwarf_Die scope;

    if (declaration->mangled) {
        readable_name(declaration->mangled, name);
        return;
    }
    g_string_truncate(name, 0);
    if (nesting < MAX_ENCLOSING_FUNCTIONS && dwarf_diecu(&declaration->die, &scope, NULL, NULL))
        for (int depth = 0;
             depth < MAX_SCOPE_DEPTH && step_towards(namer, &scope, &declaration->die) &&
             scope.addr != declaration->die.addr;
             depth++)
            append_scope(namer, &scope, nesting, name);
    g_string_append(name, declaration->name ?: UNNAMED);
}

/* Not every symbol at its address is the function's own: identical code may have been merged. */
static bool symbol_names_it(const struct elf_symbol *symbol, const char *readable, const char *name)
{
    if (!name || strcmp(readable, name) == 0)
        return true;
    if (!is_mangled(symbol->name))
        return name[0] == '_' && !symbol->is_local; /* `malloc` for `__libc_malloc` */
    return memmem(readable, strlen(readable), name, strcspn(name, "< "));
}

static uint32_t mangled_text(struct function_namer *namer, const char *mangled)
{
    uint32_t text = GPOINTER_TO_UINT(g_hash_table_lookup(namer->texts, mangled));

    if (!text) {
        text = builder_symbol_text(namer->builder, mangled);
        g_hash_table_insert(namer->texts, (void *)mangled, GUINT_TO_POINTER(text));
    }
    return text;
}

uint32_t namer_name(struct function_namer *namer, Dwarf_Die *function,
                    const struct elf_symbol *symbol, bool has_scopes)
{
    struct declaration declaration = find_declaration(function);

    if (declaration.mangled)
        return mangled_text(namer, declaration.mangled);
    if (declaration.name && !*declaration.name)
        declaration.name = NULL;

    g_autoptr(GString) name = g_string_new(NULL);

    if (symbol)
        readable_name(symbol->name, name);
    if (symbol && name->len && symbol_names_it(symbol, name->str, declaration.name))
        return builder_text(namer->builder, name->str);
    if (!has_scopes)
        return builder_symbol_text(namer->builder, declaration.name ?: UNNAMED);
    write_name(namer, &declaration, 0, name);
    return builder_text(namer->builder, name->str);
}
