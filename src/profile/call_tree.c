#include "profile/call_tree.h"

/* A label is a function and whether it is inlined, or one of these. */
enum { LABEL_END, LABEL_CUT, FIRST_FUNCTION_LABEL };

/* One entry's way through its stack. */
struct path {
    const uint32_t *location; /* the next one */
    uint32_t locations_left;
    uint32_t frame, frames_left; /* the rest of the location at hand */
    uint32_t label;              /* of the latest step */
    bool cut;                    /* The mark has yet to be given. */
    struct cost cost;
};

struct call_tree {
    const struct profile *profile;
    enum call_direction direction;
    struct call_node root;
    struct arena nodes;
    VEC(struct path) paths;
    VEC(struct path) spare_paths;
    uint32_t *child_of_label; /* the index plus 1 during an expansion; otherwise 0 */
};

static struct call_tree *create_empty(const struct table *table, enum call_direction direction)
{
    struct call_tree *tree = xmalloc(sizeof *tree);
    *tree = (struct call_tree){
        .profile = table->profile, .direction = direction, .root.function = NO_ID};
    tree->child_of_label =
        xcalloc(FIRST_FUNCTION_LABEL + 2 * table->profile->functions.count, sizeof(uint32_t));
    return tree;
}

void call_tree_destroy(struct call_tree *tree)
{
    if (!tree)
        return;
    arena_deinit(&tree->nodes);
    vec_deinit(&tree->paths);
    vec_deinit(&tree->spare_paths);
    free(tree->child_of_label);
    free(tree);
}

/* `start` is a position in the entry's stack, or NO_ID for the end at which the tree starts. */
static void add_path(struct call_tree *tree, uint32_t entry_id, uint32_t start)
{
    const struct profile_entry *entry = &tree->profile->entries.items[entry_id];
    const struct profile_stack *stack = &tree->profile->stacks.items[entry->stack];
    bool down = tree->direction == CALL_TO_CALLEES;
    bool cut = stack->cut && (!down || start == NO_ID);
    if (start == NO_ID)
        start = down ? stack->depth - 1 : 0;
    vec_push(&tree->paths, (struct path){.location = stack->locations + start,
                                         .locations_left = down ? start + 1 : stack->depth - start,
                                         .cut = cut,
                                         .cost = entry_cost(entry)});
    cost_add(&tree->root.cost, entry_cost(entry));
    tree->root.path_count++;
}

struct call_tree *call_tree_create(const struct table *table, enum call_direction direction)
{
    struct call_tree *tree = create_empty(table, direction);
    vec_reserve(&tree->paths, table->entries.count);
    vec_for_each (id, &table->entries)
        add_path(tree, *id, NO_ID);
    return tree;
}

struct call_tree *call_tree_create_for_row(const struct table *table, const struct table_row *row,
                                           enum call_direction direction)
{
    const struct profile *profile = table->profile;
    struct call_tree *tree = create_empty(table, direction);
    bool down = direction == CALL_TO_CALLEES;
    vec_for_each (id, &table->entries) {
        if (table->entry_contexts[*id] != row->context ||
            (table->entry_accesses && table->entry_accesses[*id] != row->access))
            continue;
        const struct profile_stack *stack =
            &profile->stacks.items[profile->entries.items[*id].stack];
        uint32_t depth = table->options.inclusive ? stack->depth : 1;
        /* In a recursive stack, the occurrence from which most of it is seen. */
        for (uint32_t i = 0; i < depth; i++) {
            uint32_t at = down ? depth - 1 - i : i;
            if (table->location_places[stack->locations[at]] == row->place) {
                add_path(tree, *id, table->options.inclusive ? at : NO_ID);
                break;
            }
        }
    }
    return tree;
}

struct call_node *call_tree_root(struct call_tree *tree)
{
    return &tree->root;
}

static inline uint32_t take_step(const struct profile *profile, struct path *path, bool down)
{
    if (path->cut && (down || (!path->frames_left && !path->locations_left))) {
        path->cut = false;
        return LABEL_CUT;
    }
    bool entered = !path->frames_left;
    if (entered) {
        if (!path->locations_left)
            return LABEL_END;
        const struct profile_location *location = &profile->locations.items[*path->location];
        path->location += down ? -1 : 1;
        path->locations_left--;
        path->frames_left = location->frame_count;
        path->frame = location->first_frame + (down ? location->frame_count - 1 : 0);
    }
    uint32_t function = profile->frames.items[path->frame].function;
    path->frame += down ? -1 : 1;
    path->frames_left--;
    bool inlined = down ? !entered : path->frames_left > 0;
    return FIRST_FUNCTION_LABEL + 2 * function + inlined;
}

static struct call_node node_for_label(uint32_t label)
{
    if (label < FIRST_FUNCTION_LABEL)
        return (struct call_node){.function = label == LABEL_CUT ? CALL_CUT : NO_ID};
    label -= FIRST_FUNCTION_LABEL;
    return (struct call_node){.function = label / 2, .inlined = label % 2};
}

/* Largest first, and last the paths that have ended. */
static int compare_nodes(const void *a, const void *b)
{
    const struct call_node *left = a;
    const struct call_node *right = b;
    if ((left->function == NO_ID) != (right->function == NO_ID))
        return left->function == NO_ID ? 1 : -1;
    if (left->cost.period != right->cost.period)
        return COMPARE(right->cost.period, left->cost.period);
    return COMPARE(left->first_path, right->first_path);
}

/* Gives each child a run of the node's paths. The first stays where it is if it has them all. */
static void share_out_paths(struct call_tree *tree, const struct call_node *node,
                            struct call_node *children, size_t count)
{
    uint32_t end = node->first_path;
    for (size_t i = 0; i < count; i++) {
        end += children[i].path_count;
        children[i].first_path = count == 1 ? node->first_path : end;
    }
    if (count == 1)
        return;
    tree->spare_paths.count = 0;
    vec_extend(&tree->spare_paths, tree->paths.items + node->first_path, node->path_count);
    for (size_t i = node->path_count; i-- > 0;) {
        const struct path *path = &tree->spare_paths.items[i];
        tree->paths.items[--children[tree->child_of_label[path->label] - 1].first_path] = *path;
    }
}

void call_tree_expand(struct call_tree *tree, struct call_node *node)
{
    if (node->expanded || !node->path_count)
        return;
    node->expanded = true;
    AUTO_VEC VEC(struct call_node) children = {0};
    AUTO_VEC struct u32s labels = {0};
    bool down = tree->direction == CALL_TO_CALLEES;
    struct path *paths = tree->paths.items + node->first_path;
    for (uint32_t i = 0; i < node->path_count; i++) {
        uint32_t label = paths[i].label = take_step(tree->profile, &paths[i], down);
        if (UNLIKELY(!tree->child_of_label[label])) {
            vec_push(&children, node_for_label(label));
            vec_push(&labels, label);
            tree->child_of_label[label] = (uint32_t)children.count;
        }
        struct call_node *child = &children.items[tree->child_of_label[label] - 1];
        cost_add(&child->cost, paths[i].cost);
        child->path_count++;
    }
    share_out_paths(tree, node, children.items, children.count);
    vec_for_each (label, &labels)
        tree->child_of_label[*label] = 0;

    vec_sort(&children, compare_nodes);
    node->child_count = (uint32_t)children.count - (vec_last(&children)->function == NO_ID);
    node->children =
        arena_copy(&tree->nodes, children.items, node->child_count * sizeof *children.items);
}

void call_node_write_name(const struct profile *profile, const struct call_node *node,
                          struct out *text)
{
    if (node->function == CALL_CUT) {
        out_str(text, "[cut]");
        return;
    }
    profile_function_write_name(&profile->functions.items[node->function], text);
    if (node->inlined)
        out_str(text, " (inlined)");
}
