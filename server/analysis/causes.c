#include "server/analysis/causes.h"

#include "server/analysis/statistics.h"

#include <math.h>

/* A caller passes the blame if one callee reaches this share of its score... */
#define MAIN_CALLEE_SHARE 0.9
/* ...or if its parts, taken singly, beat it by this factor. Parts that all changed alike have a
 * simpler explanation: it was called more often. */
#define UNEVEN_PARTS 1.08
/* A suspect that keeps this share of its change stays one, even if that is below its margin. */
#define MOST_OF_CHANGE 0.75

struct lead {
    struct suspect *suspect;
    double score;
    double delta;
    unsigned scored_in; /* the round */
};

struct inquiry {
    const struct sample_table *table;
    struct call_means *left;  /* by call: what no cause has taken */
    struct lead **totals;     /* by frame: the lead on its total time, or NULL */
    GArray *calls;            /* scratch */
    uint32_t *owners;         /* scratch, by call */
    struct call_means *parts; /* scratch, by frame */
    unsigned round;
    bool may_pass_blame;
};

/* Pearson's statistic, with the sign of the change: unchanged time only dilutes it. */
static double score_of(const struct call_means *means)
{
    double delta = means->of[CANDIDATE] - means->of[BASE];

    return delta != 0 ? delta * fabs(delta) / (means->of[CANDIDATE] + means->of[BASE]) : 0;
}

static void add_means(struct call_means *sum, const struct call_means *part)
{
    sum->of[BASE] += part->of[BASE];
    sum->of[CANDIDATE] += part->of[CANDIDATE];
}

/* What is left of a suspect's time; with `take`, nothing is left afterwards. */
static struct call_means sweep(struct inquiry *inquiry, const struct suspect *suspect, bool take)
{
    const struct sample_table *table = inquiry->table;
    struct call_means sum = {0};
    uint32_t end = 0;

    for (uint32_t i = table->frame_starts[suspect->frame];
         i < table->frame_starts[suspect->frame + 1]; i++) {
        uint32_t call = table->frame_calls[i];

        if (call < end)
            continue;
        end = suspect->measure == MEASURE_SELF ? call + 1 : table->calls[call].end;
        for (; call < end; call++) {
            add_means(&sum, &inquiry->left[call]);
            if (take)
                inquiry->left[call] = (struct call_means){0};
        }
    }
    return sum;
}

/* Scores 0 once others have explained its change. */
static void rescore(struct inquiry *inquiry, struct lead *lead)
{
    const struct suspect *suspect = lead->suspect;

    if (lead->scored_in == inquiry->round)
        return;

    struct call_means left = sweep(inquiry, suspect, false);

    lead->scored_in = inquiry->round;
    lead->delta = left.of[CANDIDATE] - left.of[BASE];
    lead->score = fabs(score_of(&left)) * (suspect->measure == MEASURE_TOTAL ? TOTAL_HANDICAP : 1);
    if (lead->delta * suspect->delta <= 0 ||
        fabs(lead->delta) < fmin(suspect->margin, MOST_OF_CHANGE * fabs(suspect->delta)))
        lead->score = 0;
}

/* Divides a function's time into inquiry->parts, by what its innermost call was calling. Its own
 * time goes to its own frame. */
static void divide_by_callee(struct inquiry *inquiry, uint32_t frame, GArray *callees)
{
    const struct table_call *calls = inquiry->table->calls;

    table_outermost_calls(inquiry->table, frame, inquiry->calls);
    for (guint i = 0; i < inquiry->calls->len; i++) {
        uint32_t top = g_array_index(inquiry->calls, uint32_t, i);

        for (uint32_t call = top; call < calls[top].end; call++) {
            uint32_t parent = calls[call].parent;
            bool near = calls[call].frame == frame || calls[parent].frame == frame;
            uint32_t owner = near ? calls[call].frame : inquiry->owners[parent];

            inquiry->owners[call] = owner;
            if (near)
                g_array_append_val(callees, owner);
            add_means(&inquiry->parts[owner], &inquiry->left[call]);
        }
    }
}

/* `heir` is set if one callee takes it all. */
static bool passes_blame(struct inquiry *inquiry, const struct lead *lead, struct lead **heir)
{
    g_autoptr(GArray) callees = g_array_new(false, false, sizeof(uint32_t));
    double whole = lead->score / TOTAL_HANDICAP;
    double best = MAIN_CALLEE_SHARE * whole;
    double all = 0;

    divide_by_callee(inquiry, lead->suspect->frame, callees);
    for (guint i = 0; i < callees->len; i++) {
        uint32_t callee = g_array_index(callees, uint32_t, i);
        struct lead *other = inquiry->totals[callee];
        double score = score_of(&inquiry->parts[callee]) * copysign(1, lead->delta);

        inquiry->parts[callee] = (struct call_means){0};
        if (!other || score <= 0)
            continue;
        if (other != lead) {
            /* A helper that grew only under this caller is not to blame. */
            rescore(inquiry, other);
            score = fmin(score, other->score / TOTAL_HANDICAP);
            if (score >= best) {
                best = score;
                *heir = other;
            }
        }
        all += other->suspect->in_reserve ? 0 : score;
    }
    return *heir || all >= UNEVEN_PARTS * whole;
}

struct place {
    struct lead *lead;
    double score; /* when it was queued */
};

static int by_score(const void *left, const void *right, void *unused)
{
    const struct place *a = left;
    const struct place *b = right;

    (void)unused;
    return COMPARE(b->score, a->score) ?: COMPARE(a->lead, b->lead);
}

static void enqueue(struct inquiry *inquiry, GSequence *queue, struct lead *lead)
{
    rescore(inquiry, lead);
    if (lead->score > 0) {
        struct place place = {lead, lead->score};

        g_sequence_insert_sorted(queue, g_memdup2(&place, sizeof place), by_score, NULL);
    }
}

/* A score is brought up to date only when it reaches the head of the queue. */
static void blame_in_turn(struct inquiry *inquiry, struct lead *leads, size_t count)
{
    g_autoptr(GSequence) queue = g_sequence_new(g_free);

    for (size_t i = 0; i < count; i++) {
        if (leads[i].score > 0 && !leads[i].suspect->in_reserve)
            enqueue(inquiry, queue, &leads[i]);
    }
    while (!g_sequence_is_empty(queue)) {
        GSequenceIter *head = g_sequence_get_begin_iter(queue);
        struct place place = *(struct place *)g_sequence_get(head);
        struct lead *lead = place.lead;
        struct lead *heir = NULL;

        g_sequence_remove(head);
        rescore(inquiry, lead);
        if (lead->score < place.score) {
            enqueue(inquiry, queue, lead);
        } else if (lead->suspect->measure == MEASURE_SELF || !inquiry->may_pass_blame ||
                   !passes_blame(inquiry, lead, &heir)) {
            lead->suspect->explained = lead->delta;
            sweep(inquiry, lead->suspect, true);
            inquiry->round++;
        } else if (heir && heir->suspect->in_reserve) {
            heir->suspect->in_reserve = false;
            enqueue(inquiry, queue, heir);
        }
    }
}

void causes_find(const struct sample_table *table, struct call_means *self, GArray *suspects)
{
    g_autofree struct lead *leads = g_new0(struct lead, suspects->len);
    g_autofree struct lead **totals = g_new0(struct lead *, table->frame_count);
    g_autofree uint32_t *owners = g_new(uint32_t, table->call_count);
    g_autofree struct call_means *parts = g_new0(struct call_means, table->frame_count);
    g_autoptr(GArray) calls = g_array_new(false, false, sizeof(uint32_t));
    struct inquiry inquiry = {table, self, totals, calls, owners, parts, 1, true};

    for (guint i = 0; i < suspects->len; i++) {
        struct suspect *suspect = &g_array_index(suspects, struct suspect, i);

        leads[i] = (struct lead){.suspect = suspect, .score = INFINITY};
        if (suspect->measure == MEASURE_TOTAL)
            totals[suspect->frame] = &leads[i];
    }
    blame_in_turn(&inquiry, leads, suspects->len);
    /* Functions that call each other may have passed the blame in a circle. */
    inquiry.may_pass_blame = false;
    blame_in_turn(&inquiry, leads, suspects->len);
}
