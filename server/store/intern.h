/* Finds or adds the row that holds some content. Each gives 0 once the transaction has failed. */
#ifndef FIELDPROF_STORE_INTERN_H
#define FIELDPROF_STORE_INTERN_H

#include "server/store/writer.h"

/* 0 for NULL. */
uint32_t intern_name(struct transaction *transaction, const char *text);
uint32_t intern_labels(struct transaction *transaction, const struct labels *labels);
uint32_t intern_metric(struct transaction *transaction, const struct metric *metric);
uint32_t intern_shape(struct transaction *transaction, const GString *packed);

/* Equal metrics give equal bytes. */
void put_metric(GString *bytes, const struct metric *metric);

#endif
