/* Follows /tmp/perf-PID.map, in which JITs list their code: a line each, of address, size and name.
 * For the reporter's thread only. */
#ifndef FIELDPROF_CLIENT_PROFILE_PERF_MAP_H
#define FIELDPROF_CLIENT_PROFILE_PERF_MAP_H

#include <stdbool.h>
#include <stdint.h>

/* Call once on each new reporter's thread. */
void perf_map_open(void);

/* A file last written before this time is another process's. Until this is called, it is the
 * time of the first perf_map_open(). */
void perf_map_set_process_start(uint64_t time_ns);

/* Adds the new lines to generated_code.h's table, unless the last reading was after that time. */
void perf_map_read_until(uint64_t time_ns);

/* Reads what is new, if the file was ever needed. Lines carry no time, so it is regular reading
 * that dates them. Returns whether the file has grown since the last call. */
bool perf_map_follow(void);

#endif
