/* Edits on the input thread cause a layout and a paint on the main thread, and then a composite in
 * another process. One edit is a large paste, and the frame that checks its spelling is late. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <unistd.h>

#include <fieldprof.h>

#include "editor.h"

#define FRAME_BUDGET_MS 33
#define EDITS_PER_FRAME 3
#define PASTE_EDIT_NUMBER 20
#define PASTED_WORDS 400000
#define TYPED_WORDS 50
#define GLYPHS_PER_FRAME 20
#define SCREEN_GLYPH_SIZE 16
#define SCREEN_BYTES (1 << 20)
#define PENDING_LIMIT 64

struct edits {
    uint64_t flows[PENDING_LIMIT];
    int count;
    int words;
};

static pthread_mutex_t pending_lock = PTHREAD_MUTEX_INITIALIZER;
static struct edits pending;
static atomic_bool closing;
static unsigned frame_pause_us;

/* Returns an id for whatever the open interval causes. */
static uint64_t start_flow(void)
{
    uint64_t flow = fieldprof_flow_new();

    fieldprof_flow_out(flow);
    return flow;
}

static void edit(int words)
{
    FIELDPROF_SCOPE("input", "edit");
    FIELDPROF_VALUES(FIELDPROF_INTEGER("words", words));
    pthread_mutex_lock(&pending_lock);
    pending.words += words;
    if (pending.count < PENDING_LIMIT)
        pending.flows[pending.count++] = start_flow();
    pthread_mutex_unlock(&pending_lock);
}

static void wait_for_work(unsigned microseconds)
{
    fieldprof_idle_begin();
    usleep(microseconds);
    fieldprof_idle_end();
}

static void *read_input(void *unused)
{
    fieldprof_set_thread(FIELDPROF_THREAD_IO, "input");
    for (int number = 1; !closing; number++) {
        edit(number == PASTE_EDIT_NUMBER ? PASTED_WORDS : TYPED_WORDS);
        wait_for_work(frame_pause_us / EDITS_PER_FRAME);
    }
    return unused;
}

static struct edits take_edits(void)
{
    pthread_mutex_lock(&pending_lock);

    struct edits edits = pending;

    pending = (struct edits){0};
    pthread_mutex_unlock(&pending_lock);
    return edits;
}

static NOT_INLINED uint64_t lay_out_text(const struct dictionary *dictionary, struct edits edits)
{
    FIELDPROF_SCOPE("frame", "layout");
    FIELDPROF_VALUES(FIELDPROF_INTEGER("words", edits.words));
    for (int i = 0; i < edits.count; i++)
        fieldprof_flow_in(edits.flows[i]);
    check_spelling(dictionary, edits.words);
    return start_flow();
}

static NOT_INLINED uint64_t paint(uint64_t cause)
{
    FIELDPROF_SCOPE("frame", "paint");
    fieldprof_flow_in(cause);
    for (int glyph = 0; glyph < GLYPHS_PER_FRAME; glyph++)
        draw_glyph(glyph, SCREEN_GLYPH_SIZE);
    return start_flow();
}

static NOT_INLINED struct frame_message make_frame(const struct dictionary *dictionary, int number)
{
    FIELDPROF_TASK_SCOPE("frame", "frame", FRAME_BUDGET_MS);
    FIELDPROF_VALUES(FIELDPROF_INTEGER("number", number));
    return (struct frame_message){paint(lay_out_text(dictionary, take_edits())), number};
}

void run_main_loop(const struct dictionary *dictionary, int frames, int pause_ms, int to_compositor)
{
    pthread_t input;

    frame_pause_us = pause_ms * 1000;
    if (pthread_create(&input, NULL, read_input, NULL) != 0)
        return;
    fieldprof_sample_label("phase", "editing");
    for (int number = 1; number <= frames; number++) {
        wait_for_work(frame_pause_us);

        struct frame_message message = make_frame(dictionary, number);

        if (write(to_compositor, &message, sizeof message) != sizeof message)
            break;
    }
    closing = true;
    pthread_join(input, NULL);
}

static NOT_INLINED void composite(const struct frame_message *message)
{
    FIELDPROF_SCOPE("frame", "composite");
    FIELDPROF_VALUES(FIELDPROF_INTEGER("number", message->number));
    fieldprof_flow_in(message->flow);
    hash_text(SCREEN_BYTES);
}

void run_compositor(int from_editor)
{
    struct frame_message message;

    for (;;) {
        fieldprof_idle_begin();

        ssize_t size = read(from_editor, &message, sizeof message);

        fieldprof_idle_end();
        if (size != sizeof message)
            return;
        composite(&message);
    }
}
