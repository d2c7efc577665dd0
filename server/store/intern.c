#include "server/store/intern.h"

#include "server/store/encoding.h"

uint32_t intern_name(struct transaction *transaction, const char *text)
{
    if (!text)
        return 0;

    struct content_hash hash =
        content_hash_of(transaction->secret, CONTENT_NAME, text, strlen(text));

    return dictionary_find(transaction->dictionary, &hash)
               ?: dictionary_add(transaction->dictionary, &hash,
                                 database_insert(transaction->database,
                                                 "INSERT INTO names (text) VALUES (?)",
                                                 SQL_TEXT(text)));
}

static int64_t insert_labels(struct database *database, const struct labels *labels,
                             const GString *packed)
{
    return database_insert(
        database, "INSERT INTO label_sets VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", SQL_BYTES(packed),
        SQL_TEXT(labels_get(labels, "product")), SQL_TEXT(labels_get(labels, "version")),
        SQL_TEXT(labels_get(labels, "channel")), SQL_TEXT(labels_get(labels, "process")),
        SQL_TEXT(labels_get(labels, "thread")), SQL_TEXT(labels_get(labels, "trigger")));
}

uint32_t intern_labels(struct transaction *transaction, const struct labels *labels)
{
    g_autoptr(GString) packed = g_string_new(NULL);

    labels_pack(labels, packed);

    struct content_hash hash =
        content_hash_of(transaction->secret, CONTENT_LABELS, packed->str, packed->len);

    return dictionary_find(transaction->dictionary, &hash)
               ?: dictionary_add(transaction->dictionary, &hash,
                                 insert_labels(transaction->database, labels, packed));
}

static int64_t insert_metric(struct database *database, const struct metric *metric)
{
    return database_insert(database, "INSERT INTO metrics VALUES (NULL, ?, ?, ?, ?)",
                           SQL_TEXT(metric->name), SQL_TEXT(metric->unit),
                           SQL_INTEGER(metric->gauge), SQL_INTEGER(metric->in_wall));
}

void put_metric(GString *bytes, const struct metric *metric)
{
    put_text(bytes, metric->name);
    put_text(bytes, metric->unit);
    put_number(bytes, metric->gauge);
    put_number(bytes, metric->in_wall);
}

uint32_t intern_metric(struct transaction *transaction, const struct metric *metric)
{
    g_autoptr(GString) packed = g_string_new(NULL);

    put_metric(packed, metric);

    struct content_hash hash =
        content_hash_of(transaction->secret, CONTENT_METRIC, packed->str, packed->len);

    return dictionary_find(transaction->dictionary, &hash)
               ?: dictionary_add(transaction->dictionary, &hash,
                                 insert_metric(transaction->database, metric));
}

uint32_t intern_shape(struct transaction *transaction, const GString *packed)
{
    struct content_hash hash =
        content_hash_of(transaction->secret, CONTENT_SHAPE, packed->str, packed->len);

    return dictionary_find(transaction->dictionary, &hash)
               ?: dictionary_add(transaction->dictionary, &hash,
                                 database_insert(transaction->database,
                                                 "INSERT INTO shapes (packed) VALUES (?)",
                                                 SQL_BYTES(packed)));
}
