#include "tests/sampler/support.h"

#include <string.h>

const char *guest(const char *environment, const char *steps)
{
    static struct outcome *outcome;

    g_clear_pointer(&outcome, outcome_free);
    /* LeakSanitizer complains of a forked child whose parent had threads. */
    outcome = shell("mkdir -p spool && %s FIELDPROF_SPOOL=spool %s " GUEST " %s",
                    strstr(steps, "fork") ? "ASAN_OPTIONS=detect_leaks=0" : "", environment, steps);
    ck_assert_msg(outcome->status == 0 && !*outcome->err, "%s: status %d: %.1000s", steps,
                  outcome->status, outcome->err);
    shell_ok("[ -e fieldprof.db ] || fieldprof symbols add " GUEST " && "
             "find spool -name '*.fpu' -path '*/unaddressed/*' -exec cat {} + >upload && "
             "if [ -s upload ]; then fieldprof import upload; fi");
    return outcome->out;
}

double printed(const char *output, const char *name)
{
    double sum = 0;

    for (const char *at = output; (at = strstr(at, name)); at += strlen(name))
        sum += g_ascii_strtod(at + strlen(name), NULL);
    return sum;
}

double query(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    g_autofree char *quoted = g_shell_quote(text);
    json_auto_t *reply = shell_json("fieldprof sql --json %s", quoted);

    return json_number_value(json_array_get(json_array_get(json_object_get(reply, "rows"), 0), 0));
}

double time_of(const char *metric, const char *condition)
{
    return query("SELECT sum(value) / 1e6 FROM samples WHERE metric = '%s' AND %s", metric,
                 condition);
}

double time_in(const char *metric, const char *frames, const char *condition)
{
    g_autofree char *all = g_strdup_printf(
        "instr(stack || ';', ';%s;') AND substr(stack, 1, 1) != '[' AND %s", frames, condition);

    return time_of(metric, all);
}
