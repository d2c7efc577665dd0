/* What the reporter leaves in the folder of `fieldprof run`, beside the profiles. For the
 * reporter's thread, unless a declaration says otherwise. */
#ifndef FIELDPROF_CLIENT_REPORTER_RUN_NOTES_H
#define FIELDPROF_CLIENT_REPORTER_RUN_NOTES_H

#include <stdbool.h>

#include "client/reporter/origin.h"

/* Call on the host's thread, before the rest. */
void run_notes_start(const char *folder);

/* Adds the module's path to the file `modules`, once, so that `run` finds its symbols. */
void run_notes_add_module(uint32_t number);

/* Says that this process has been reported until now. Its clocks run on through exec(), and the
 * next program must not count that time again. */
void run_notes_save_progress(void);

/* Reads that, and removes it. Returns false if there is none. */
bool run_notes_take_progress(struct moment *progress);

#endif
