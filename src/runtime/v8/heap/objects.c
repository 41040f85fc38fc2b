#include "runtime/v8/heap/objects.h"

enum {
    WEAK_TAG = 2,
    FIRST_JS_OBJECT_TYPE = 1024,
    MAX_CACHED_TYPES = 4096,
    MAX_ARRAY_SIZE = 8 << 20,
};

/* An object that has been moved has its new address, with no tag, in place of its Map. */
static bool is_forwarding(uint64_t first_word)
{
    return v8_is_object(first_word + 1);
}

/*
 * The Maps of V8's own objects never move or die. Those of JavaScript objects do, so they are read
 * each time. One that has just been moved still has its type.
 */
int v8_map_type(struct v8_heap *heap, v8_value map)
{
    if (!v8_is_object(map))
        return -1;
    const uint64_t *known = map_find(&heap->types, map);
    if (known)
        return (int)*known;

    struct v8_object object = {0};
    int offset = heap->layout->map_type;
    if (!memory_read(heap->memory, v8_address(map), object.words, (size_t)offset + 4) ||
        !(v8_is_object(object.words[0]) || is_forwarding(object.words[0])))
        return -1;
    int type = (uint16_t)v8_field_u32(&object, offset);
    if (type >= FIRST_JS_OBJECT_TYPE)
        return type;
    /* The Map of a Map is its own Map. */
    if (memory_read_u64(heap->memory, v8_address(object.words[0])) != object.words[0])
        return -1;
    if (heap->types.count < MAX_CACHED_TYPES)
        *map_insert(&heap->types, map, NULL) = (uint64_t)type;
    return type;
}

bool v8_read(struct v8_heap *heap, v8_value value, struct v8_object *object)
{
    value &= ~(v8_value)WEAK_TAG;
    for (int moves = 0; moves < 2 && v8_is_object(value); moves++) {
        *object = (struct v8_object){.value = value};
        memory_read_some(heap->memory, v8_address(value), object->words, sizeof object->words);
        if (!is_forwarding(object->words[0])) {
            object->type = v8_map_type(heap, object->words[0]);
            return object->type >= 0;
        }
        value = object->words[0] + 1;
    }
    return false;
}

bool v8_same_object(struct v8_heap *heap, v8_value a, v8_value b)
{
    if (!v8_is_object(a) || !v8_is_object(b))
        return false;
    return a == b || memory_read_u64(heap->memory, v8_address(a)) == v8_address(b) ||
           memory_read_u64(heap->memory, v8_address(b)) == v8_address(a);
}

bool v8_read_items(struct v8_heap *heap, const struct v8_object *array, int offset,
                   size_t item_size, struct out *items)
{
    v8_value length = v8_field(array, V8_ARRAY_LENGTH);
    size_t size = (size_t)(length >> 32) * item_size;
    items->size = 0;
    if (!v8_is_integer(length) || size > MAX_ARRAY_SIZE)
        return false;
    char *room = out_reserve(items, size);
    if ((size_t)offset + size <= sizeof array->words)
        memcpy(room, (const char *)array->words + offset, size);
    else if (!memory_read(heap->memory, v8_address(array->value) + (size_t)offset, room, size))
        return false;
    items->size = size;
    return true;
}

bool v8_read_array(struct v8_heap *heap, v8_value array, size_t item_size, struct out *items)
{
    struct v8_object object;
    items->size = 0;
    return v8_read(heap, array, &object) &&
           v8_read_items(heap, &object, V8_ARRAY_ITEMS, item_size, items);
}

v8_value v8_item_at(const struct out *items, int64_t index)
{
    v8_value value = 0;
    if (index >= 0 && (size_t)index < items->size / sizeof value)
        memcpy(&value, items->data + index * (int64_t)sizeof value, sizeof value);
    return value;
}
