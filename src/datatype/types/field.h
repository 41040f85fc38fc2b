/* Which field of a type an access falls on. Pure arithmetic on layouts. */
#pragma once

#include "datatype/access.h"

/* Whether the object has neighbours of the same type. */
enum extent {
    EXTENT_UNKNOWN,
    EXTENT_ARRAY,  /* more objects of its type */
    EXTENT_SINGLE, /* none */
    EXTENT_ONWARD, /* More may follow it. A header probably precedes it. */
};

/*
 * `offset` bytes, plus an unknown multiple of `stride`, from the start of an object. The offset is
 * not reduced by the stride, since it tells which array is being indexed.
 */
struct type_place {
    const struct type *type;
    int64_t offset;
    uint64_t stride;
    enum extent extent;
};

struct access_shape {
    uint32_t size; /* 0 if any will do */
    bool is_float;
    uint64_t bits; /* those that the program goes on to use; 0 if unknown */
};

enum field_fit {
    FIT_NONE,
    FIT_BYTES,   /* in an array of bytes, which may hold anything */
    FIT_PARTIAL, /* a part of a field, or several fields at once */
    FIT_EXACT,
};

struct field_match {
    struct data_access access;
    enum field_fit fit;
    uint64_t position;          /* of the access in `access.type`; `access.offset` is the field's */
    const char *name;           /* of the innermost member, or NULL */
    const struct type *pointer; /* the field's type, if the access is of exactly one pointer */
    bool pointers_differ;       /* It is in a union of several, so `pointer` is NULL. */
};

struct field_match field_find(struct type_place place, const struct access_shape *shape);

/* Whether the place is known to be among several objects of its type. */
bool place_is_in_array(struct type_place place);

/* Whether the place is inside the object, or inside a neighbour that is known to exist. */
bool place_is_inside(struct type_place place);

/* Whether a member of type `inner`, at any depth, starts at the place. */
bool place_holds(struct type_place place, const struct type *inner);

/* Whether a struct has exactly one member of type `inner`, at any depth, and at which offset. */
bool type_find_only_member(const struct type *outer, const struct type *inner, uint64_t *offset);
