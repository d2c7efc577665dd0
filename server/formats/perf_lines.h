/* The two kinds of line that `perf script` prints. Which fields they have depends on perf's
 * release and options. */
#ifndef FIELDPROF_FORMATS_PERF_LINES_H
#define FIELDPROF_FORMATS_PERF_LINES_H

#include "server/formats/text.h"

/* COMMAND [PID/]TID [[CPU]] [TIME:] [PERIOD] [EVENT:] [REST] */
struct perf_header {
    struct span command;
    uint32_t thread;
    bool has_cpu, has_time, has_period;
    double seconds;
    double period;
    struct span event; /* without modifiers such as ":u"; may be empty */
    struct span rest;  /* a tracepoint's arguments, or the frame of a sample with no stack */
};

/* ADDRESS [SYMBOL[+0xOFFSET]] [(MODULE)] */
struct perf_frame {
    uint64_t address;
    struct span symbol; /* empty if unknown */
    struct span module; /* a path; empty if unknown */
    bool has_module_field;
    bool inlined;
};

/* Each takes a trimmed line. */
bool perf_parse_header(struct span line, struct perf_header *header);
bool perf_parse_frame(struct span line, struct perf_frame *frame);

#endif
