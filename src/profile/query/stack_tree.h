/* All stacks of a profile as one tree of functions, from the roots down, for the exports. */
#pragma once

#include "profile/query/cost.h"

enum stack_node_kind {
    STACK_NODE_ROOT,
    STACK_NODE_COMM,
    STACK_NODE_CUT, /* the unknown frames of cut stacks */
    STACK_NODE_FUNCTION,
    STACK_NODE_INLINED,
};

struct stack_node {
    uint32_t parent;
    uint32_t kind : 3;
    uint32_t id : 29; /* the function; for STACK_NODE_COMM, a thread with that name */
};

struct stack_tree {
    VEC(struct stack_node) nodes; /* The first is the root, and a parent precedes its children. */
    uint32_t *entry_nodes;        /* where each entry's stack ends; NO_ID if it is left out */
};

struct stack_tree_options {
    const struct cost_metric *metric; /* whose entries to take, or NULL for all */
    bool by_comm;                     /* The root's children are the threads' names. */
    const uint32_t *representatives;  /* for each function, the one to show instead; or NULL */
};

void stack_tree_init(struct stack_tree *tree, const struct profile *profile,
                     const struct stack_tree_options *options);
void stack_tree_deinit(struct stack_tree *tree);

/* Appends the node's name as raw text. */
void stack_node_write_name(const struct profile *profile, struct stack_node node, struct out *text);
