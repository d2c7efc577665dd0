/* From a command line to its command. */
#ifndef FIELDPROF_CLI_DISPATCH_H
#define FIELDPROF_CLI_DISPATCH_H

/* Takes what follows the program's name, ending with NULL. Returns the exit code. */
int dispatch(char **words);

#endif
