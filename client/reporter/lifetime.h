/* Follows the host through fork, exec and exit. Call these on the host's threads, one at a time. */
#ifndef FIELDPROF_CLIENT_REPORTER_LIFETIME_H
#define FIELDPROF_CLIENT_REPORTER_LIFETIME_H

/* Has exit() spool the open window, and fork() clear the reporter's state in the child and then
 * call `resume` there. Only the first call counts. */
void lifetime_watch(void (*resume)(void));

/* Redirects the calls for which libc has no handlers, such as _exit(), exec and the start of a
 * thread. The hooks stay after a stop, and then only pass the calls on. */
void lifetime_hook(void);
void lifetime_unhook(void);

#endif
