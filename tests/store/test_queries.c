/* The REST queries, on a few profiles whose answers can be worked out by hand. */
#include "tests/support/collector.h"
#include "tests/support/suite.h"

#include <string.h>

static const struct {
    const char *parameters;
    const char *folded;
} profiles[] = {
    {"id=one&time=2024-03-01T10:00:00Z&version=1&install=a&disk=hdd",
     "main;load;parse 5\nmain;load 1\nmain;walk;walk;parse 2\n"},
    {"id=two&time=2024-03-02T10:00:00Z&version=1&install=b", "main;load;parse 10\nmain;draw 3\n"},
    {"id=three&time=2024-03-02T11:00:00Z&version=2&install=a", "main;draw 20\n"},
};

/* Each reply must hold at least this, with ' for ". */
static const struct {
    const char *query;
    const char *reply;
} answers[] = {
    {"summary", "{'profiles':3, 'metrics':{'samples':{'unit':'count','total':41}},"
                " 'quality':{'complete':1.0,'named':1.0,'dropped':0}}"},
    {"summary?q=version=9", "{'profiles':0,'total':0}"},
    {"summary?from=2024-03-02&until=2024-03-02T11:00:00Z", "{'profiles':1,'total':13}"},
    {"summary?until=0", "{'profiles':0}"},
    {"summary?profile=one", "{'profiles':1,'total':8}"},
    {"totals", "{'profiles':3,'metric':'samples','metrics':{'samples':{'total':41}}}"},
    {"callstacks?limit=2", "{'total':41, 'count':4, 'callstacks':[{'frames':['main','draw'],"
                           "'value':23}, {'frames':['main','load','parse'],'value':15}]}"},
    {"callstacks?q=version=9", "{'total':0,'callstacks':[]}"},
    {"functions?q=disk=hdd",
     "{'functions':[{'name':'parse','self':7,'total':7}, {'name':'load','self':1,'total':6},"
     " {'name':'main','self':0,'total':8}, {'name':'walk','self':0,'total':2}]}"},
    {"callstacks?focus=parse&invert=1",
     "{'total':17, 'callstacks':[{'frames':['parse','load','main'],'value':15},"
     " {'frames':['parse','walk','walk','main'],'value':2}]}"},
    {"callstacks?hide=load|walk&q=install=a,version=1",
     "{'callstacks':[{'frames':['main','parse'],'value':7}, {'frames':['main'],'value':1}]}"},
    {"flamegraph?limit=3", "{'total':41, 'nodes':{'parent':[-1,0,1],'total':[41,41,23]}}"},
    {"flamegraph?path=[\"main\",\"load\"]", "{'nodes':{'self':[1,15],'total':[16,15]}}"},
    {"flamegraph?invert=1&limit=5",
     "{'nodes':{'parent':[-1,0,1,0,3],'self':[0,0,23,0,0],'total':[41,23,23,17,15]}}"},
    {"flamegraph?invert=1&limit=3&path=[\"parse\",\"walk\"]",
     "{'nodes':{'self':[0,0,2],'total':[2,2,2]}, 'ancestors':{'total':[41,17]}}"},
    {"callstacks?focus=walk&invert=1",
     "{'callstacks':[{'frames':['walk','walk','main'],'value':2}]}"},
    {"timeseries?step=1d&function=parse",
     "{'points':[{'time':'2024-03-01T00:00:00Z','profiles':1,'value':7},"
     " {'time':'2024-03-02T00:00:00Z','profiles':2,'value':10}]}"},
    {"timeseries?step=1h&q=install=a", "{'points':[{'value':8}, {'value':20}]}"},
    {"labels", "{'labels':['disk','install','trigger','version']}"},
    {"labels/install", "{'values':['a','b'],'profiles':[2,1]}"},
    {"markers", "{'profiles':3,'markers':[]}"},
    {"labels/version?q=install=b", "{'values':['1']}"},
    {"profiles?limit=1",
     "{'count':3, 'profiles':[{'time':'2024-03-02T11:00:00Z','labels':{'version':'2'}}]}"},
    {"profiles/two", "{'labels':{'install':'b'},'metrics':{'samples':13}}"},
};

static bool holds(const json_t *whole, json_t *part)
{
    const char *key = NULL;
    json_t *value = NULL;
    bool all = whole && json_typeof(whole) == json_typeof(part) &&
               json_array_size(whole) == json_array_size(part);

    if (!json_is_object(part) && !json_is_array(part))
        return json_equal(whole, part);
    json_object_foreach (part, key, value)
        all = all && holds(json_object_get(whole, key), value);
    for (size_t i = 0; i < json_array_size(part); i++)
        all = all && holds(json_array_get(whole, i), json_array_get(part, i));
    return all;
}

static void assert_answers(const struct collector *collector)
{
    for (size_t i = 0; i < G_N_ELEMENTS(answers); i++) {
        g_autofree char *text = g_strdelimit(g_strdup(answers[i].reply), "'", '"');
        json_auto_t *expected = json_loads(text, 0, NULL);
        g_autoptr(Response) response =
            collector_request(collector, "GET", answers[i].query, NULL, NULL, 0);

        ck_assert_msg(holds(response->json, expected), "%s gave %s", answers[i].query,
                      response->body->str);
    }
}

START_TEST(answers_are_the_same_before_and_after_rolling_up)
{
    g_autoptr(Collector) collector = collector_start("");

    for (size_t i = 0; i < G_N_ELEMENTS(profiles); i++) {
        g_autofree char *path = g_strconcat("profiles?", profiles[i].parameters, NULL);

        json_decref(
            collector_post(collector, path, profiles[i].folded, strlen(profiles[i].folded)));
    }
    assert_answers(collector);
    collector_stop(collector);
    collector = collector_start("");
    assert_answers(collector);
}
END_TEST

START_TEST(a_sum_too_large_is_refused_and_spoils_no_other)
{
    static const char heavy[] = "main 9000000000000000";
    g_autoptr(Collector) collector = collector_start("");

    for (int i = 0; i < 1030; i++)
        json_decref(collector_post(collector, "profiles?product=flood", heavy, strlen(heavy)));
    json_decref(collector_post(collector, "profiles?product=app", "main 1", 6));
    json_decref(collector_post(collector, "rebuild", "", 0));

    g_autoptr(Response) all = collector_request(collector, "GET", "functions", NULL, NULL, 0);
    json_auto_t *other = collector_get(collector, "functions?q=product=app");

    ck_assert_int_eq(all->status, 422);
    ck_assert_int_eq(json_integer_value(json_object_get(other, "total")), 1);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("queries");
    TCase *tests = suite_add_case(suite, "queries");

    tcase_add_test(tests, answers_are_the_same_before_and_after_rolling_up);
    tcase_add_test(tests, a_sum_too_large_is_refused_and_spoils_no_other);
    return suite;
}
