/* Built twice, into libraries of one size whose frames differ, so that either takes the other's
 * address and neither's rules fit the other. */
#include <pthread.h>

#ifndef FUNCTION
#define FUNCTION in_first
#define FRAME_SIZE 16
#endif

/* The host's, if it has one. */
extern void (*on_plugin_load)(void) __attribute__((weak));

void FUNCTION(void (*callback)(void));
int create_thread(pthread_t *thread, const pthread_attr_t *attributes, void *(*routine)(void *),
                  void *argument);

void FUNCTION(void (*callback)(void))
{
    volatile char frame[FRAME_SIZE];

    frame[0] = 0;
    callback();
    (void)frame[0];
}

int create_thread(pthread_t *thread, const pthread_attr_t *attributes, void *(*routine)(void *),
                  void *argument)
{
    return pthread_create(thread, attributes, routine, argument);
}

__attribute__((constructor)) static void on_load(void)
{
    if (&on_plugin_load && on_plugin_load)
        on_plugin_load();
}
