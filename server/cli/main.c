#include "server/cli/dispatch.h"

#include <glib.h>
#include <jansson.h>

int main(int argc, char **argv)
{
    /* Without memory, Jansson would leave rows out of a reply, or call a sound upload damaged. */
    json_set_alloc_funcs(g_malloc, g_free);
    return dispatch(argc > 0 ? argv + 1 : argv);
}
