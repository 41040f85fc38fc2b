#include "profile/call_tree.h"

/* A label is a function and whether it is inlined, or one of these. */
enum { LABEL_END, LABEL_CUT, FIRST_FUNCTION_LABEL };

/* One entry's way through its stack. */
struct path {
    const uint32_t *location; /* the next one */
    uint32_t locations_left : 15;
    uint32_t cut : 1;          /* The mark has yet to be given. */
    uint32_t frames_left : 16; /* of the location at hand */
    uint32_t frame;
    struct cost cost;
};

/* What a step needs of a location, packed so that the table stays in the cache. */
struct location_step {
    uint32_t first_label; /* of the frame at which the tree's direction enters it */
    uint32_t frames_left;
};

enum { PREFETCH_DISTANCE = 16 };

struct call_tree {
    const struct profile *profile;
    enum call_direction direction;
    struct call_node root;
    struct arena nodes;
    VEC(struct path) paths;
    VEC(struct path) spare_paths;
    struct u32s path_children, spare_children; /* during an expansion, each path's child */
    struct location_step *steps;
    uint32_t *child_of_label; /* the index plus 1 during an expansion; otherwise 0 */
};

static uint32_t frame_label(const struct profile *profile, uint32_t frame, bool inlined)
{
    return FIRST_FUNCTION_LABEL + 2 * profile->frames.items[frame].function + inlined;
}

static struct call_tree *create_empty(const struct table *table, enum call_direction direction)
{
    struct call_tree *tree = xmalloc(sizeof *tree);
    *tree = (struct call_tree){
        .profile = table->profile, .direction = direction, .root.function = NO_ID};
    tree->child_of_label =
        xcalloc(FIRST_FUNCTION_LABEL + 2 * table->profile->functions.count, sizeof(uint32_t));

    const struct profile *profile = table->profile;
    tree->steps = xcalloc(profile->locations.count, sizeof *tree->steps);
    for (size_t i = 0; i < profile->locations.count; i++) {
        const struct profile_location *location = &profile->locations.items[i];
        uint32_t last = location->frame_count - 1;
        uint32_t entered = direction == CALL_TO_CALLEES ? last : 0;
        tree->steps[i] = (struct location_step){
            frame_label(profile, location->first_frame + entered, entered != last), last};
    }
    return tree;
}

void call_tree_destroy(struct call_tree *tree)
{
    if (!tree)
        return;
    arena_deinit(&tree->nodes);
    vec_deinit(&tree->paths);
    vec_deinit(&tree->spare_paths);
    vec_deinit(&tree->path_children);
    vec_deinit(&tree->spare_children);
    free(tree->steps);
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

static inline uint32_t take_step(const struct call_tree *tree, struct path *path, bool down)
{
    if (UNLIKELY(path->cut) && (down || (!path->frames_left && !path->locations_left))) {
        path->cut = false;
        return LABEL_CUT;
    }
    if (path->frames_left) {
        path->frames_left--;
        path->frame += down ? -1 : 1;
        return frame_label(tree->profile, path->frame, down || path->frames_left);
    }
    if (!path->locations_left)
        return LABEL_END;
    uint32_t id = *path->location;
    path->location += down ? -1 : 1;
    path->locations_left--;
    struct location_step step = tree->steps[id];
    if (step.frames_left) {
        path->frames_left = step.frames_left;
        path->frame =
            tree->profile->locations.items[id].first_frame + (down ? step.frames_left : 0);
    }
    return step.first_label;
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

/* Gives each child a run of the node's paths. Those of the largest child mostly stay in place. */
static void share_out_paths(struct call_tree *tree, const struct call_node *node,
                            struct call_node *children, uint32_t count)
{
    uint32_t largest = 0;
    for (uint32_t i = 1; i < count; i++)
        if (children[i].path_count > children[largest].path_count)
            largest = i;
    children[largest].first_path = node->first_path;
    uint32_t end = node->first_path + children[largest].path_count;
    for (uint32_t i = 0; i < count; i++)
        if (i != largest)
            children[i].first_path = end += children[i].path_count;

    struct path *paths = tree->paths.items + node->first_path;
    tree->spare_paths.count = tree->spare_children.count = 0;
    for (uint32_t i = node->path_count, kept = node->path_count; i-- > 0;) {
        if (tree->path_children.items[i] == largest)
            continue;
        vec_push(&tree->spare_paths, paths[i]);
        vec_push(&tree->spare_children, tree->path_children.items[i]);
        paths[i] = paths[--kept];
    }
    for (size_t i = 0; i < tree->spare_paths.count; i++)
        tree->paths.items[--children[tree->spare_children.items[i]].first_path] =
            tree->spare_paths.items[i];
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
    vec_reserve(&tree->path_children, node->path_count);
    for (uint32_t i = 0; i < node->path_count; i++) {
        __builtin_prefetch(paths[MIN(i + PREFETCH_DISTANCE, node->path_count - 1)].location);
        uint32_t label = take_step(tree, &paths[i], down);
        if (UNLIKELY(!tree->child_of_label[label])) {
            vec_push(&children, node_for_label(label));
            vec_push(&labels, label);
            tree->child_of_label[label] = (uint32_t)children.count;
        }
        tree->path_children.items[i] = tree->child_of_label[label] - 1;
        struct call_node *child = &children.items[tree->path_children.items[i]];
        cost_add(&child->cost, paths[i].cost);
        child->path_count++;
    }
    share_out_paths(tree, node, children.items, (uint32_t)children.count);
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
