/* Each unwinds ten C++ frames, and checks that every destructor ran. */
#ifndef FIELDPROF_TESTS_HOSTS_DESTRUCTORS_H
#define FIELDPROF_TESTS_HOSTS_DESTRUCTORS_H

#ifdef __cplusplus
extern "C" {
#endif

void throw_and_catch(void);
void exit_a_thread(void);
void cancel_a_thread(void);

#ifdef __cplusplus
}
#endif

#endif
