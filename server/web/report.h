/* The `html` export: a flame graph and a table of functions in one file that works offline. */
#ifndef FIELDPROF_WEB_REPORT_H
#define FIELDPROF_WEB_REPORT_H

#include "server/query/sum.h"

#define REPORT_CONTENT_TYPE "text/html; charset=utf-8"

/* Appends the page to `out`. The title is any UTF-8, such as the selector. Any thread. */
void report_write(GString *out, const struct sum *sum, const char *title);

#endif
