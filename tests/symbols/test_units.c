/* Names and spans. */
#include "server/profile/function_name.h"
#include "server/symbols/names.h"
#include "server/symbols/spans.h"
#include "tests/support/suite.h"

static const char *const names[][2] = {
    {"parse", "parse"},
    {"parse.cold", "parse"},
    {"parse.cold.1", "parse"},
    {"parse.part.0.isra.2.cold", "parse"},
    {"parse.constprop.0", "parse"},
    {"parse.lto_priv.3", "parse"},
    {"parse.llvm.9161845203", "parse"},
    {"memcpy@@GLIBC_2.14", "memcpy"},
    {"runtime.coldStart", "runtime.coldStart"},
    {"main.part.of", "main.part.of"},
    {"_Zebra", "_Zebra"},
    {"_Reserved", "_Reserved"},
    {"_ZN6editor6Buffer4drawEi.isra.0.cold", "editor::Buffer::draw"},
    {"_ZNSt6vectorIiSaIiEE9push_backERKi", "std::vector<int, std::allocator<int> >::push_back"},
    {"_ZL6helperv.__uniq.1234.llvm.5", "helper"},
    {"_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write"},
    {"_ZN4core3fmt5write17hfedcba9876543210E.llvm.77", "core::fmt::write"},
    {"_RNvNtCs1234_7mycrate3foo3bar", "mycrate::foo::bar"},
};

START_TEST(symbols_become_readable)
{
    g_autoptr(GString) name = g_string_new("left over");

    readable_name(names[_i][0], name);
    ck_assert_str_eq(name->str, names[_i][1]);
}
END_TEST

START_TEST(a_name_of_kilobytes_keeps_its_end)
{
    g_autofree char *argument = g_strnfill(10000, 'a');
    g_autofree char *symbol = g_strdup_printf("_ZN4ListI10000%sE4sortEv", argument);
    g_autofree char *expected = g_strdup_printf("List<%s>::sort", argument);
    g_autoptr(GString) name = g_string_new(NULL);

    readable_name(symbol, name);
    ck_assert(g_str_equal(name->str, expected));

    g_autofree char *brief = function_brief(name->str);

    ck_assert_str_eq(brief, "List<...>::sort");
}
END_TEST

static const char *const outlines[][2] = {
    {"std::map<int, A<B> >::find<char>", "std::map<...>::find<...>"},
    {"A<int>::operator<", "A<...>::operator<"},
    {"A<int>::operator->", "A<...>::operator->"},
    {"std::operator<< <char>", "std::operator<< <...>"},
    {"A<&B::operator>>, int>::get", "A<...>::get"},
    {"<Vec<fn() -> u8> as Drop>::drop", "<Vec<...> as Drop>::drop"},
    {"A<int>::less<than", "A<...>::less<than"},
};

START_TEST(an_outline_stands_for_its_instances)
{
    const char *name = outlines[_i][0];
    g_autofree char *longer = g_strconcat(name, "s", NULL);

    ck_assert(function_is_meant(name, name));
    ck_assert(function_is_meant(outlines[_i][1], name));
    ck_assert(!function_is_meant(outlines[_i][1], longer));
}
END_TEST

#define ADDRESSES 64
#define ROUNDS 500

START_TEST(an_address_goes_to_the_highest_owner)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);

    for (int round = 0; round < ROUNDS; round++) {
        g_autoptr(GArray) spans = spans_new();
        uint32_t owners[ADDRESSES] = {0};

        for (int i = round % 12; i > 0; i--) {
            int start = g_rand_int_range(random, 0, ADDRESSES);
            int end = g_rand_int_range(random, 0, ADDRESSES);
            uint32_t owner = g_rand_int_range(random, 1, 8);

            spans_add(spans, start, end, owner);
            for (int address = start; address < end; address++)
                owners[address] = MAX(owners[address], owner);
        }
        spans_flatten(spans);
        for (int address = 0; address < ADDRESSES; address++) {
            const struct span *span = spans_find(spans, address);

            ck_assert_uint_eq(span ? span->owner : 0, owners[address]);
        }
    }
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("units");
    TCase *test_case = suite_add_case(suite, "units");

    tcase_add_loop_test(test_case, symbols_become_readable, 0, G_N_ELEMENTS(names));
    tcase_add_test(test_case, a_name_of_kilobytes_keeps_its_end);
    tcase_add_loop_test(test_case, an_outline_stands_for_its_instances, 0, G_N_ELEMENTS(outlines));
    tcase_add_test(test_case, an_address_goes_to_the_highest_owner);
    return suite;
}
