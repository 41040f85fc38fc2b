/* Reads Ruby's objects: strings, arrays, the names of symbols and the names of classes. */
#pragma once

#include "runtime/ruby/build.h"

/* The low five bits of an object's first word. */
enum ruby_type {
    RUBY_CLASS = 0x02,
    RUBY_MODULE = 0x03,
    RUBY_STRING = 0x05,
    RUBY_ARRAY = 0x07,
    RUBY_INTERNAL = 0x1a, /* T_IMEMO, which has kinds of its own */
    RUBY_INCLUDED_MODULE = 0x1c,
    RUBY_MOVED = 0x1e,
};

enum ruby_internal_kind {
    RUBY_SPECIAL_VARIABLES = 2, /* $~ and $_ of a method */
    RUBY_METHOD_ENTRY = 6,
    RUBY_ISEQ = 7,
};

/* Every object is at least this large. */
struct ruby_object {
    uint64_t flags;
    uint64_t fields[4];
};

/* The objects of one process, and what has been learnt about them. */
struct ruby_heap {
    const struct runtime_process *process;
    const struct ruby_layout *layout;
    struct process_memory *memory;
    /* Compaction has moved or locked an object that was asked for. The caller resets this. */
    bool met_compaction;

    uint64_t symbol_table;         /* the address of the variable, once it is known */
    uint64_t name_id, attached_id; /* of the hidden instance variables, once they are known */
    bool has_class_names;
    unsigned failed_checks;
};

static inline enum ruby_type ruby_type_of(const struct ruby_object *object)
{
    return (enum ruby_type)(object->flags & 0x1f);
}

static inline bool ruby_is_internal(const struct ruby_object *object, enum ruby_internal_kind kind)
{
    return ruby_type_of(object) == RUBY_INTERNAL && (object->flags >> 12 & 0xf) == kind;
}

/* False for nil, false, integers and the other values that are not pointers. */
static inline bool ruby_is_pointer(uint64_t value)
{
    return value % 8 == 0 && value >= 4096 && value >> 56 == 0;
}

/*
 * Finds the table of symbols and tries the layout of classes, on names that every Ruby has. False
 * if that should be tried again later. What fails for good gives a warning, and is done without.
 */
bool ruby_heap_check(struct ruby_heap *heap);

bool ruby_read_object(struct ruby_heap *heap, uint64_t value, struct ruby_object *object);

/* 0 if `array` is none, or is too short. */
uint64_t ruby_array_item(struct ruby_heap *heap, uint64_t array, uint64_t index);

/* Where the bytes of a string are, cut to FUNCTION_MAX_NAME. False if `string` is none. */
bool ruby_locate_string(struct ruby_heap *heap, uint64_t string, struct address_range *text);

/* These append to `text`. If they fail they append nothing. */
bool ruby_read_text(struct ruby_heap *heap, struct address_range range, struct out *text);
bool ruby_read_symbol(struct ruby_heap *heap, uint64_t id, struct out *text);

/*
 * Appends what goes before the name of a method of `owner`: "Class#" or "Class.", or nothing where
 * the class has no name. False if `owner` cannot be read as a class.
 */
bool ruby_read_method_prefix(struct ruby_heap *heap, uint64_t owner, struct out *text);
