/* A pretend text editor that embeds the reporter. main.c is the part to copy from.
 *
 * It is built twice. Version 1.1 has a slip that makes startup slower. */
#ifndef EXAMPLES_EDITOR_H
#define EXAMPLES_EDITOR_H

#include <stddef.h>
#include <stdint.h>

#ifndef EDITOR_VERSION
#define EDITOR_VERSION "1.1"
#endif

#define WORD_SIZE 12

/* Keeps a function's own name in the profile even without debug information. */
#define NOT_INLINED __attribute__((noinline))

struct word {
    char letters[WORD_SIZE];
};

struct dictionary {
    struct word *words; /* sorted */
    size_t count;
};

/* What the editor sends its compositor for each frame. */
struct frame_message {
    uint64_t flow;
    int number;
};

/* text.c: the work that takes the time. */
struct word make_word(uint32_t *seed);
int compare_words(const void *left, const void *right);
void draw_glyph(int glyph, int size);
void hash_text(size_t bytes);
void check_spelling(const struct dictionary *dictionary, int words);

/* startup.c. The caller frees the words. */
struct dictionary start_editor(void);

/* frames.c. Each returns when the last frame is done. */
void run_main_loop(const struct dictionary *dictionary, int frames, int pause_ms,
                   int to_compositor);
void run_compositor(int from_editor);

#endif
