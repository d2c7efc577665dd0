#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <fieldprof.h>

#include "editor.h"

#define GLYPH_COUNT 200
#define GLYPH_SIZE 40
#define DICTIONARY_WORDS 200000
#define USER_WORDS 250
#define INDEXER_COUNT 2
#define DOCUMENT_BYTES (50 << 20)
#define SETTINGS_DELAY_US 40000

/* Stands for a slow disk. It shows as blocked time. */
static NOT_INLINED void read_settings(void)
{
    FIELDPROF_SCOPE("startup", "settings");
    usleep(SETTINGS_DELAY_US);
}

static NOT_INLINED void load_fonts(void)
{
    FIELDPROF_SCOPE("startup", "fonts");
    for (int glyph = 0; glyph < GLYPH_COUNT; glyph++)
        draw_glyph(glyph, GLYPH_SIZE);
}

/* New in 1.1. It searches from one end, although the words are sorted. */
static NOT_INLINED int merge_user_words(const struct dictionary *dictionary)
{
    uint32_t seed = 99;
    int known = 0;

    for (int i = 0; i < USER_WORDS; i++) {
        struct word word = make_word(&seed);

        for (size_t at = 0; at < dictionary->count; at++)
            known += memcmp(&word, &dictionary->words[at], sizeof word) == 0;
    }
    return known;
}

static NOT_INLINED struct dictionary load_dictionary(void)
{
    FIELDPROF_SCOPE("startup", "dictionary");
    struct dictionary dictionary = {calloc(DICTIONARY_WORDS, sizeof(struct word)), 0};
    uint32_t seed = 1;

    if (!dictionary.words)
        return dictionary;
    while (dictionary.count < DICTIONARY_WORDS)
        dictionary.words[dictionary.count++] = make_word(&seed);
    qsort(dictionary.words, dictionary.count, sizeof(struct word), compare_words);
    if (strcmp(EDITOR_VERSION, "1.0") != 0)
        dictionary.count -= merge_user_words(&dictionary);
    return dictionary;
}

static void *index_documents(void *unused)
{
    fieldprof_set_thread(FIELDPROF_THREAD_WORKER, "indexer");
    FIELDPROF_SCOPE("startup", "index");
    hash_text(DOCUMENT_BYTES);
    return unused;
}

struct dictionary start_editor(void)
{
    pthread_t indexers[INDEXER_COUNT];
    int started = 0;

    fieldprof_sample_label("phase", "loading");
    read_settings();
    while (started < INDEXER_COUNT &&
           pthread_create(&indexers[started], NULL, index_documents, NULL) == 0)
        started++;
    load_fonts();

    struct dictionary dictionary = load_dictionary();

    while (started > 0)
        pthread_join(indexers[--started], NULL);
    fieldprof_sample_label("phase", NULL);
    return dictionary;
}
