#include "profile/query/stack_tree.h"

#include "profile/query/frame_walk.h"

/* A location of the previous stack, counted from its root, and the node that it led to. */
struct step {
    uint32_t location, node;
};

struct tree_builder {
    struct stack_tree *tree;
    const struct profile *profile;
    const uint32_t *representatives;
    /* Most nodes have one child, which then costs no lookup. 0 is none. */
    struct u32s first_children;
    struct map children; /* the others */
    struct map comm_threads;
    uint32_t previous_top;
    VEC(struct step) previous;
};

static uint32_t add_node(struct tree_builder *builder, struct stack_node node)
{
    vec_push(&builder->tree->nodes, node);
    vec_push(&builder->first_children, 0);
    return (uint32_t)builder->tree->nodes.count - 1;
}

static uint32_t get_child(struct tree_builder *builder, uint32_t parent, enum stack_node_kind kind,
                          uint32_t id)
{
    struct stack_node node = {.parent = parent, .kind = kind, .id = id};
    uint32_t first = builder->first_children.items[parent];
    if (!first) {
        first = add_node(builder, node);
        builder->first_children.items[parent] = first;
    }
    if (builder->tree->nodes.items[first].id == id &&
        builder->tree->nodes.items[first].kind == kind)
        return first;
    bool added;
    uint64_t *child =
        map_insert(&builder->children, (uint64_t)parent << 32 | id << 3 | kind, &added);
    if (added)
        *child = add_node(builder, node);
    return (uint32_t)*child;
}

static uint32_t get_comm_node(struct tree_builder *builder, uint32_t thread)
{
    bool added;
    const char *comm = builder->profile->threads.items[thread].comm;
    uint64_t *first = map_insert(&builder->comm_threads, (uintptr_t)comm, &added);
    if (added)
        *first = thread;
    return get_child(builder, 0, STACK_NODE_COMM, (uint32_t)*first);
}

static uint32_t add_location(struct tree_builder *builder, uint32_t node, const uint32_t *id)
{
    struct frame_walk walk = frame_walk_of_locations(id, 1, WALK_INWARDS);
    for (const struct profile_frame *frame; (frame = frame_walk_next(builder->profile, &walk));)
        node = get_child(builder, node, walk.inlined ? STACK_NODE_INLINED : STACK_NODE_FUNCTION,
                         builder->representatives ? builder->representatives[frame->function]
                                                  : frame->function);
    return node;
}

/* Stacks come in order of first appearance, so most of one is shared with the one before. */
static uint32_t add_stack(struct tree_builder *builder, uint32_t top,
                          const struct profile_stack *stack)
{
    if (stack->cut)
        top = get_child(builder, top, STACK_NODE_CUT, 0);
    size_t reusable = top == builder->previous_top ? MIN(builder->previous.count, stack->depth) : 0;
    size_t shared = 0;
    while (shared < reusable &&
           builder->previous.items[shared].location == stack->locations[stack->depth - 1 - shared])
        shared++;
    builder->previous.count = shared;
    builder->previous_top = top;

    uint32_t node = shared ? vec_last(&builder->previous)->node : top;
    for (size_t i = stack->depth - shared; i-- > 0;) {
        node = add_location(builder, node, &stack->locations[i]);
        vec_push(&builder->previous, (struct step){stack->locations[i], node});
    }
    return node;
}

void stack_tree_init(struct stack_tree *tree, const struct profile *profile,
                     const struct stack_tree_options *options)
{
    *tree = (struct stack_tree){.entry_nodes = xcalloc(profile->entries.count, sizeof(uint32_t))};
    struct tree_builder builder = {
        .tree = tree, .profile = profile, .representatives = options->representatives};
    add_node(&builder, (struct stack_node){.parent = NO_ID, .kind = STACK_NODE_ROOT});
    for (size_t i = 0; i < profile->entries.count; i++) {
        const struct profile_entry *entry = &profile->entries.items[i];
        tree->entry_nodes[i] = NO_ID;
        if (!options->metric || cost_metric_includes(options->metric, entry))
            tree->entry_nodes[i] =
                add_stack(&builder, options->by_comm ? get_comm_node(&builder, entry->thread) : 0,
                          &profile->stacks.items[entry->stack]);
    }
    vec_deinit(&builder.first_children);
    map_deinit(&builder.children);
    map_deinit(&builder.comm_threads);
    vec_deinit(&builder.previous);
}

void stack_tree_deinit(struct stack_tree *tree)
{
    vec_deinit(&tree->nodes);
    free(tree->entry_nodes);
}

void stack_node_write_name(const struct profile *profile, struct stack_node node, struct out *text)
{
    if (node.kind == STACK_NODE_ROOT)
        out_str(text, "all");
    else if (node.kind == STACK_NODE_COMM)
        out_str(text, profile->threads.items[node.id].comm);
    else if (node.kind == STACK_NODE_CUT)
        out_str(text, "[cut]");
    else
        profile_function_write_name(&profile->functions.items[node.id], text);
}
