#include "datatype/types/field.h"

#include "base/search.h"

enum {
    /* This bounds the search, since nested unions give exponentially many paths to a field. */
    MAX_STEPS = 4096,
    VECTOR_MIN_SIZE = 16,
};

struct walk {
    const struct access_shape *shape;
    unsigned steps_left;
};

bool place_is_in_array(struct type_place place)
{
    uint64_t size = place.type->size;
    return place.extent == EXTENT_ARRAY ||
           (place.extent != EXTENT_SINGLE && size && place.stride && place.stride % size == 0);
}

/* Turns a place somewhere in an array of objects into the same place in the first one. */
static bool reduce(struct type_place *place)
{
    const struct type *type = place->type;
    int64_t size = (int64_t)type->size;
    if (type->kind == TYPE_ARRAY) {
        place->type = type_without_arrays(type);
        place->extent = EXTENT_ARRAY;
        return reduce(place);
    }
    /*
     * An access past the end of a struct may as well be to a derived struct as to the next element.
     */
    bool has_neighbours = place_is_in_array(*place);
    if (!type_has_members(type) && place->extent != EXTENT_SINGLE)
        has_neighbours |= place->offset >= 0 || place->extent == EXTENT_UNKNOWN;
    if (has_neighbours && size) {
        if (place->stride % type->size == 0)
            place->stride = 0;
        if (!type->flexible)
            place->offset = (place->offset % size + size) % size;
    }
    return place->offset >= 0 && place->offset < (type->flexible ? (int64_t)TYPE_MAX_SIZE : size);
}

bool place_is_inside(struct type_place place)
{
    return reduce(&place);
}

/* The last member of a struct that starts at or before `offset`, or NULL. */
static const struct type_member *member_before(const struct type *type, uint64_t offset)
{
    size_t count = COUNT_LEADING(i, type->member_count, type->members[i].offset <= offset);
    return count ? &type->members[count - 1] : NULL;
}

static bool member_covers(const struct type_member *member, uint64_t offset)
{
    return member && offset >= member->offset &&
           (offset - member->offset < type_member_size(member) || member->type->flexible);
}

static bool holds(struct walk *walk, const struct type *type, uint64_t offset, uint64_t stride,
                  const struct type *inner)
{
    if (!offset && !stride && type_equal(type, inner))
        return true;
    if (!walk->steps_left)
        return false;
    walk->steps_left--;
    if (type->kind == TYPE_ARRAY) {
        uint64_t size = type->element->size;
        return size && holds(walk, type->element, offset % size, stride % size ? stride : 0, inner);
    }
    for (uint32_t i = 0; i < type->member_count; i++) {
        const struct type_member *member =
            type->kind == TYPE_UNION ? &type->members[i] : member_before(type, offset);
        if (member_covers(member, offset) &&
            holds(walk, member->type, offset - member->offset, stride, inner))
            return true;
        if (type->kind != TYPE_UNION)
            break;
    }
    return false;
}

bool place_holds(struct type_place place, const struct type *inner)
{
    struct walk walk = {.steps_left = MAX_STEPS};
    return reduce(&place) && holds(&walk, place.type, (uint64_t)place.offset, place.stride, inner);
}

/*
 * Counts the members of a type. A member in an array, or a search that is given up, counts as more
 * than one.
 */
static unsigned count_members(struct walk *walk, const struct type *type, uint64_t start,
                              const struct type *inner, uint64_t *offset)
{
    if (type_equal(type, inner)) {
        *offset = start;
        return 1;
    }
    if (!walk->steps_left)
        return 2;
    walk->steps_left--;
    if (type->kind == TYPE_ARRAY)
        return count_members(walk, type->element, start, inner, offset) ? 2 : 0;
    unsigned count = 0;
    for (uint32_t i = 0; i < type->member_count && count < 2; i++)
        count += count_members(walk, type->members[i].type, start + type->members[i].offset, inner,
                               offset);
    return count;
}

bool type_find_only_member(const struct type *outer, const struct type *inner, uint64_t *offset)
{
    return count_members(&(struct walk){.steps_left = MAX_STEPS}, outer, 0, inner, offset) == 1;
}

static enum field_fit fail(struct field_match *match, enum access_outcome outcome)
{
    match->access.outcome = outcome;
    return FIT_NONE;
}

static enum field_fit walk_type(struct walk *walk, const struct type *type, uint64_t offset,
                                uint64_t stride, struct field_match *match);

static void add_step(struct field_match *match, const struct type *type,
                     const struct type_member *member)
{
    struct field_path *path = &match->access.path;
    path->steps[path->depth++] = (uint32_t)(member - type->members);
    match->access.offset += member->offset;
    match->name = member->name;
}

static enum field_fit walk_member(struct walk *walk, const struct type *type,
                                  const struct type_member *member, uint64_t offset,
                                  uint64_t stride, struct field_match *match)
{
    if (!member_covers(member, offset))
        return fail(match, ACCESS_WRONG_SHAPE);
    add_step(match, type, member);
    return walk_type(walk, member->type, offset - member->offset, stride, match);
}

static uint64_t low_bits(int64_t count)
{
    return count <= 0 ? 0 : count >= 64 ? UINT64_MAX : (UINT64_C(1) << count) - 1;
}

/* Takes the bit-fields that hold any of `bits`, which count from the byte at `offset`. */
static bool take_bit_fields(const struct type *type, uint64_t offset, uint64_t bits,
                            struct field_match *match)
{
    const struct type_member *last = member_before(type, offset + (63 - __builtin_clzll(bits)) / 8);
    const struct type_member *first = NULL;
    uint64_t chosen = 0;
    for (ptrdiff_t at = last ? last - type->members : -1; at >= 0; at--) {
        const struct type_member *member = &type->members[at];
        int64_t start = (int64_t)(member->offset - offset) * 8 + member->bit_offset;
        int64_t end = start + (member->bit_size ?: (int64_t)member->type->size * 8);
        if (end <= 0 || last - member >= 64)
            break;
        if (!(bits & low_bits(end) & ~low_bits(start)))
            continue;
        chosen = (first ? chosen << (first - member) : 0) | 1;
        first = member;
    }
    if (!first || !first->bit_size)
        return false;
    add_step(match, type, first);
    match->access.path.also = chosen & ~UINT64_C(1);
    return true;
}

static enum field_fit walk_struct(struct walk *walk, const struct type *type, uint64_t offset,
                                  uint64_t stride, struct field_match *match)
{
    const struct access_shape *shape = walk->shape;
    const struct type_member *member = member_before(type, offset);
    if (!stride && shape->bits && take_bit_fields(type, offset, shape->bits, match))
        return FIT_EXACT;
    if (!stride && member && member->bit_size &&
        take_bit_fields(type, offset, low_bits(MAX(shape->size, 1U) * 8), match))
        return FIT_EXACT;
    return walk_member(walk, type, member, offset, stride, match);
}

/* Picks the one member that fits best. If several do, it names the union and not a member. */
static enum field_fit walk_union(struct walk *walk, const struct type *type, uint64_t offset,
                                 uint64_t stride, struct field_match *match)
{
    struct field_match best = *match;
    enum field_fit best_fit = fail(&best, stride ? ACCESS_VARIABLE_OFFSET : ACCESS_WRONG_SHAPE);
    uint32_t first = 0;
    uint64_t ties = 0;
    bool pointers_differ = false;
    for (uint32_t i = 0; i < type->member_count; i++) {
        struct field_match trial = *match;
        enum field_fit fit = walk_member(walk, type, &type->members[i], offset, stride, &trial);
        if (fit > best_fit || (fit && fit == best_fit && type->members[first].is_tag)) {
            best = trial, best_fit = fit, first = i, ties = 0;
            pointers_differ = trial.pointers_differ;
        } else if (fit && fit == best_fit) {
            ties |= i - first < 64 ? UINT64_C(1) << (i - first) : 1;
            pointers_differ |= trial.pointers_differ || (best.pointer && trial.pointer &&
                                                         !type_equal(best.pointer, trial.pointer));
            best.pointer = best.pointer ?: trial.pointer;
        }
    }
    if (!ties) {
        *match = best;
        return best_fit;
    }
    /*
     * The loaded value matters only when it is used as a pointer, so members that are numbers are
     * ignored.
     */
    match->pointer = pointers_differ ? NULL : best.pointer;
    match->pointers_differ = pointers_differ;
    match->access.offset += offset;
    if (match->access.path.depth && !match->name) {
        add_step(match, type, &type->members[first]);
        match->access.path.also = ties & ~UINT64_C(1);
    }
    return best_fit;
}

static enum field_fit walk_array(struct walk *walk, const struct type *type, uint64_t offset,
                                 uint64_t stride, struct field_match *match)
{
    uint64_t size = type->element->size;
    if (!size)
        return fail(match, ACCESS_OPAQUE);
    if (!stride && !type->flexible)
        match->access.offset += offset - offset % size;
    if (type_is_byte(type->element))
        return FIT_BYTES;
    return walk_type(walk, type->element, offset % size, stride % size ? stride : 0, match);
}

static enum field_fit walk_scalar(const struct access_shape *shape, const struct type *type,
                                  uint64_t offset, uint64_t stride, struct field_match *match)
{
    if (stride)
        return fail(match, ACCESS_VARIABLE_OFFSET);
    if (offset && offset + shape->size > type->size)
        return fail(match, ACCESS_WRONG_SHAPE);
    if (offset || shape->size != type->size)
        return FIT_PARTIAL;
    if (type->kind == TYPE_POINTER)
        match->pointer = type;
    return shape->is_float == (type->kind == TYPE_FLOAT) ? FIT_EXACT : FIT_PARTIAL;
}

static enum field_fit walk_type(struct walk *walk, const struct type *type, uint64_t offset,
                                uint64_t stride, struct field_match *match)
{
    if (!walk->steps_left)
        return fail(match, ACCESS_WRONG_SHAPE);
    walk->steps_left--;
    if (match->access.path.depth == TYPE_MAX_DEPTH)
        return FIT_PARTIAL;
    switch (type->kind) {
    case TYPE_STRUCT:
        return walk_struct(walk, type, offset, stride, match);
    case TYPE_UNION:
        return walk_union(walk, type, offset, stride, match);
    case TYPE_ARRAY:
        return walk_array(walk, type, offset, stride, match);
    default:
        return walk_scalar(walk->shape, type, offset, stride, match);
    }
}

/* An access that overruns what a pointer points to shows that the pointer was cast. */
static bool overruns(struct type_place place, bool in_array, const struct access_shape *shape)
{
    const struct type *type = place.type;
    if (type->flexible || (uint64_t)place.offset + shape->size <= type->size)
        return false;
    if (type_has_members(type))
        return !in_array;
    return shape->size < VECTOR_MIN_SIZE || (type_is_byte(type) && !in_array);
}

static struct field_match find(struct type_place place, const struct access_shape *shape)
{
    struct field_match match = {0};
    bool in_array = place_is_in_array(place) || place.type->kind == TYPE_ARRAY;
    enum type_kind kind = type_without_arrays(place.type)->kind;
    struct walk walk = {shape, MAX_STEPS};
    if (kind == TYPE_OPAQUE || kind == TYPE_FUNCTION)
        fail(&match, ACCESS_OPAQUE);
    else if (!reduce(&place))
        fail(&match, ACCESS_OUTSIDE_TYPE);
    else if (overruns(place, in_array, shape))
        fail(&match, ACCESS_WRONG_SHAPE);
    else
        match.fit = walk_type(&walk, place.type, (uint64_t)place.offset, place.stride, &match);
    if (!match.fit)
        return (struct field_match){.access.outcome = match.access.outcome};
    match.access.outcome = ACCESS_TYPED;
    match.access.type = place.type;
    match.position = (uint64_t)place.offset;
    return match;
}

struct field_match field_find(struct type_place place, const struct access_shape *shape)
{
    struct field_match match = find(place, shape);
    if (match.access.outcome != ACCESS_VARIABLE_OFFSET || !type_has_members(place.type))
        return match;
    /* Compilers fold the constant of `array[i - 1]` into the offset. */
    place.offset = (int64_t)((uint64_t)place.offset + place.stride);
    struct field_match next = find(place, shape);
    return next.fit == FIT_EXACT ? next : match;
}
