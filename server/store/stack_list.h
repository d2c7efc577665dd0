/* A lane's stacks, which repeat: the number of distinct ones, the steps between their rows in
 * ascending order, and then each sample's place among them, in as few bits as the last place needs.
 * That takes two thirds of the room of a row for each sample, and much less for waiting threads. */
#ifndef FIELDPROF_STORE_STACK_LIST_H
#define FIELDPROF_STORE_STACK_LIST_H

#include "server/store/encoding.h"

void put_stack_list(GString *bytes, const uint32_t *stacks, size_t count);

/* With NULL for `stacks`, skips the list. A damaged one gives zeros. */
void take_stack_list(struct cursor *cursor, uint32_t *stacks, size_t count);

#endif
