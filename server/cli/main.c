#include "server/cli/dispatch.h"

int main(int argc, char **argv)
{
    return dispatch(argc > 0 ? argv + 1 : argv);
}
