#include "server/store/sql_functions.h"

#include <glib.h>
#include <gsl/gsl_sort_double.h>
#include <gsl/gsl_statistics_double.h>

#define MEDIAN_PERCENT 50

static void match_expression(sqlite3_context *context, int count, sqlite3_value **arguments)
{
    const char *expression = (const char *)sqlite3_value_text(arguments[0]);
    const char *text = (const char *)sqlite3_value_text(arguments[1]);
    GRegex *compiled = sqlite3_get_auxdata(context, 0);
    g_autoptr(GError) error = NULL;

    (void)count;
    if (!expression || !text)
        return;
    if (!g_utf8_validate(expression, -1, NULL) || !g_utf8_validate(text, -1, NULL)) {
        sqlite3_result_error(context, "REGEXP takes UTF-8 text", -1);
        return;
    }

    GRegex *regex = compiled ? compiled : g_regex_new(expression, 0, 0, &error);

    if (regex)
        sqlite3_result_int(context, g_regex_match_full(regex, text, -1, 0, 0, NULL, &error));
    if (error)
        sqlite3_result_error(context, error->message, -1);
    if (regex && !compiled)
        sqlite3_set_auxdata(context, 0, regex, (GDestroyNotify)g_regex_unref);
}

struct percentile {
    GArray *values;
    double percent;
};

static void add_to_percentile(sqlite3_context *context, int count, sqlite3_value **arguments)
{
    struct percentile *state = sqlite3_aggregate_context(context, sizeof *state);
    int type = sqlite3_value_numeric_type(arguments[0]);
    double value = sqlite3_value_double(arguments[0]);
    double percent = count > 1 ? sqlite3_value_double(arguments[1]) : MEDIAN_PERCENT;

    if (!state) {
        sqlite3_result_error_nomem(context);
    } else if (!(percent >= 0 && percent <= 100) || type == SQLITE_TEXT || type == SQLITE_BLOB) {
        sqlite3_result_error(context, "percentile() takes numbers, and a percent from 0 to 100",
                             -1);
    } else if (type != SQLITE_NULL) {
        if (!state->values)
            state->values = g_array_new(FALSE, FALSE, sizeof(double));
        g_array_append_val(state->values, value);
        state->percent = percent;
    }
}

static void finish_percentile(sqlite3_context *context)
{
    struct percentile *state = sqlite3_aggregate_context(context, 0);
    g_autoptr(GArray) array = state ? state->values : NULL;

    if (!array)
        return;

    double *values = &g_array_index(array, double, 0);

    gsl_sort(values, 1, array->len);
    sqlite3_result_double(
        context, gsl_stats_quantile_from_sorted_data(values, 1, array->len, state->percent / 100));
}

bool sql_functions_add(sqlite3 *connection)
{
    const int flags = SQLITE_UTF8 | SQLITE_DETERMINISTIC | SQLITE_INNOCUOUS;

    return sqlite3_create_function(connection, "regexp", 2, flags, NULL, match_expression, NULL,
                                   NULL) == SQLITE_OK &&
           sqlite3_create_function(connection, "percentile", 2, flags, NULL, NULL,
                                   add_to_percentile, finish_percentile) == SQLITE_OK &&
           sqlite3_create_function(connection, "median", 1, flags, NULL, NULL, add_to_percentile,
                                   finish_percentile) == SQLITE_OK;
}
