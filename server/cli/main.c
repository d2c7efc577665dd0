#include "server/cli/dispatch.h"
#include "server/store/sql_process.h"

int main(int argc, char **argv)
{
    sql_process_enter(argv);
    return dispatch(argc > 0 ? argv + 1 : argv);
}
