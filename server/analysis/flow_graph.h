/* The markers that one flow leads to, forwards and backwards, across threads and profiles. */
#ifndef FIELDPROF_ANALYSIS_FLOW_GRAPH_H
#define FIELDPROF_ANALYSIS_FLOW_GRAPH_H

#include "server/profile/profile.h"

/* A graph past any of these is cut short, keeping what is nearest to its first flow. */
#define MAX_GRAPH_MARKERS 5000
#define MAX_GRAPH_FLOWS 5000
#define MAX_GRAPH_EDGES 50000

struct graph_marker {
    const char *category;
    const char *name;
    struct profile_id profile;
    struct labels labels; /* its profile's and its thread's */
    uint32_t thread_id;
    struct marker marker; /* its start counts from its profile's */
    int64_t start_ns;     /* Unix time, on the graph's clock */
    guint number;         /* its place, once the graph is finished */
};

struct graph_edge {
    guint cause;
    guint effect;
    uint64_t flow;
};

struct missing_end {
    uint64_t flow;
    bool cause;   /* it is the cause that is missing, otherwise the effect */
    guint marker; /* at the other end */
};

struct flow_graph {
    GPtrArray *markers;    /* struct graph_marker, by start */
    GArray *edges;         /* struct graph_edge */
    GArray *missing;       /* struct missing_end */
    GArray *critical_path; /* guint: markers, first to last */
    size_t profiles;
    int64_t latency_ns;
    bool one_clock; /* otherwise some times were aligned by wall clocks */
    bool truncated;
    struct flow_search *search; /* private */
};

struct flow_graph *flow_graph_new(uint64_t flow);
void flow_graph_free(struct flow_graph *graph);

typedef struct flow_graph FlowGraph;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FlowGraph, flow_graph_free)

/* The next flow whose profiles are needed. False when there is none. */
bool flow_graph_next(struct flow_graph *graph, uint64_t *flow);

/* Whether the profile is new to the graph. Needs only its head. */
bool flow_graph_wants(const struct flow_graph *graph, const struct profile *profile);

/* Copies what it needs. */
void flow_graph_add(struct flow_graph *graph, const struct profile *profile);

/* Fills in the public members. */
void flow_graph_finish(struct flow_graph *graph);

#endif
