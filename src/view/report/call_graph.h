/* Call trees as text. */
#pragma once

#include "profile/query/call_tree.h"

enum graph_style { GRAPH_TREE, GRAPH_FRACTAL, GRAPH_FLAT, GRAPH_FOLDED, GRAPH_NONE };
enum graph_value { GRAPH_PERCENT, GRAPH_PERIOD, GRAPH_COUNT };

/* What `report -g` says. */
struct graph_options {
    enum graph_style style;
    enum graph_value value;
    enum call_direction direction;
    bool has_direction;
    enum frame_key key; /* for the profile's options */
    double threshold;   /* in percent */
    bool has_threshold;
    bool perfs_layout;
    uint64_t max_lines; /* The threshold rises until the graph fits; 0 for no limit. */
};

/* Takes perf's words, in any order: style, threshold, line limit, caller or callee, key, value. */
bool graph_options_parse(struct graph_options *options, const char *text, struct error *error);

static inline enum call_direction graph_direction_for_row(const struct graph_options *options,
                                                          bool is_inclusive)
{
    return options->has_direction ? options->direction
           : is_inclusive         ? CALL_TO_CALLEES
                                  : CALL_TO_CALLERS;
}

/* Percentages are of `whole`. Gives the threshold used, or 0 if nothing was left out. */
double view_call_graph(const struct profile *profile, struct call_tree *tree,
                       const struct graph_options *options, uint64_t whole, size_t indent,
                       struct out *out);
