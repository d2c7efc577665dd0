/* Code without symbols is known by its address, which means nothing in another build. */
#ifndef FIELDPROF_ANALYSIS_UNNAMED_H
#define FIELDPROF_ANALYSIS_UNNAMED_H

#include "server/analysis/moves.h"

/* Finds the modules whose unnamed code on one side stands in for other code on the other. Marks
 * all that can't be compared as MOVE_UNNAMED. Returns the modules' names, parted by commas, which
 * the caller frees; NULL if there are none. Both arrays are by frame. */
char *unnamed_find(const struct sample_table *table, const struct function_estimates *functions,
                   struct move *moves);

#endif
