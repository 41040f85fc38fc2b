#include "runtime/ruby/objects.h"

/* A string with this flag keeps its contents elsewhere. An array with it has them inside. */
enum { STORAGE_FLAG = 1 << 13 };
enum { WORD = 8, MAX_CLASS_VARIABLES = 1024 };

bool ruby_read_object(struct ruby_heap *heap, uint64_t value, struct ruby_object *object)
{
    if (!ruby_is_pointer(value))
        return false;
    if (memory_read(heap->memory, value, object, sizeof *object) &&
        ruby_type_of(object) != RUBY_MOVED)
        return true;
    heap->met_compaction = true;
    return false;
}

uint64_t ruby_array_item(struct ruby_heap *heap, uint64_t array, uint64_t index)
{
    struct ruby_object object;
    if (!ruby_read_object(heap, array, &object) || ruby_type_of(&object) != RUBY_ARRAY)
        return 0;
    uint64_t length = object.fields[1], items = object.fields[3];
    if (object.flags & STORAGE_FLAG) {
        length = object.flags >> 15 & (heap->layout->has_fixed_slots ? 0x3 : 0x7f);
        items = array + 16;
    }
    return index < length ? memory_read_u64(heap->memory, items + index * WORD) : 0;
}

bool ruby_locate_string(struct ruby_heap *heap, uint64_t string, struct address_range *text)
{
    struct ruby_object object;
    if (!ruby_read_object(heap, string, &object) || ruby_type_of(&object) != RUBY_STRING)
        return false;
    uint64_t length = object.fields[1], start = string + 24;
    if (object.flags & STORAGE_FLAG) {
        start = object.fields[2];
    } else if (heap->layout->has_fixed_slots) {
        length = object.flags >> 14 & 0x1f;
        start = string + 16;
    }
    *text = (struct address_range){.start = start,
                                   .end = start + MIN(length, (uint64_t)FUNCTION_MAX_NAME)};
    return true;
}

bool ruby_read_text(struct ruby_heap *heap, struct address_range range, struct out *text)
{
    size_t size = range.end - range.start;
    if (!memory_read(heap->memory, range.start, out_reserve(text, size), size))
        return false;
    text->size += size;
    return true;
}

static bool read_string(struct ruby_heap *heap, uint64_t string, struct out *text)
{
    struct address_range range;
    return ruby_locate_string(heap, string, &range) && ruby_read_text(heap, range, text);
}

/* The table is an array of arrays, each with a string and a symbol for 512 serial numbers. */
bool ruby_read_symbol(struct ruby_heap *heap, uint64_t id, struct out *text)
{
    enum { SCOPE_BITS = 4, PER_ARRAY = 512 };
    if (!heap->symbol_table)
        return false;
    uint64_t serial = id > heap->layout->last_operator ? id >> SCOPE_BITS : id;
    uint64_t table = memory_read_u64(heap->memory, heap->symbol_table);
    uint64_t array = ruby_array_item(heap, table, serial / PER_ARRAY);
    return read_string(heap, ruby_array_item(heap, array, serial % PER_ARRAY * 2), text);
}

static bool symbol_is(struct ruby_heap *heap, uint64_t id, const char *name)
{
    CLEANUP(out_deinit) struct out text = {0};
    return ruby_read_symbol(heap, id, &text) && str_equal(out_string(&text), name);
}

/* An instance variable that Ruby keeps for itself. Its ID is learnt from the first match. */
struct hidden_variable {
    const char *name;
    uint64_t *id;
};

static bool is_variable(struct ruby_heap *heap, uint64_t id, struct hidden_variable variable)
{
    if (!*variable.id && symbol_is(heap, id, variable.name))
        *variable.id = id;
    return id && id == *variable.id;
}

/* Ruby 3.1: the class points to its extension, and that to an st_table. */
static uint64_t find_in_table(struct ruby_heap *heap, const struct ruby_object *class,
                              struct hidden_variable variable)
{
    enum { EXTENSION_VARIABLES = 8, TABLE_BOUNDS = 32 };
    struct {
        uint64_t start, end, entries;
    } table;
    struct {
        uint64_t hash, key, value;
    } entries[MAX_CLASS_VARIABLES];
    uint64_t address = memory_read_u64(heap->memory, class->fields[2] + EXTENSION_VARIABLES);
    if (!address || !memory_read(heap->memory, address + TABLE_BOUNDS, &table, sizeof table))
        return 0;
    size_t count = MIN(table.end, ARRAY_SIZE(entries));
    if (!memory_read(heap->memory, table.entries, entries, count * sizeof *entries))
        return 0;
    /* A deleted entry has a hash of all ones. */
    for (size_t i = table.start; i < count; i++)
        if (entries[i].hash != UINT64_MAX && is_variable(heap, entries[i].key, variable))
            return entries[i].value;
    return 0;
}

/* Ruby 3.2: each shape adds one variable to its parent, and the class has an array of values. */
static uint64_t find_in_shape(struct ruby_heap *heap, const struct ruby_object *class,
                              struct hidden_variable variable)
{
    enum { VM_SHAPE_LIST = 376 };
    uint64_t vm =
        memory_read_u64(heap->memory, heap->process->bias + ruby_build_of(heap->process)->vm);
    uint64_t shapes = memory_read_u64(heap->memory, vm + VM_SHAPE_LIST);
    struct {
        uint64_t edges, id;
        uint32_t count, capacity, type, parent;
    } shape = {.parent = (uint32_t)(class->flags >> 32)};
    for (size_t i = 0; i < MAX_CLASS_VARIABLES && shape.parent != UINT32_MAX; i++) {
        if (!memory_read(heap->memory, shapes + shape.parent * sizeof shape, &shape, sizeof shape))
            return 0;
        if (shape.count && is_variable(heap, shape.id, variable))
            return memory_read_u64(heap->memory,
                                   class->fields[3] + (uint64_t)(shape.count - 1) * WORD);
    }
    return 0;
}

/* A class or module. */
struct ruby_class {
    uint64_t address;
    struct ruby_object object;
};

static bool read_class(struct ruby_heap *heap, uint64_t address, struct ruby_class *class)
{
    class->address = address;
    return ruby_read_object(heap, address, &class->object) &&
           (ruby_type_of(&class->object) == RUBY_CLASS ||
            ruby_type_of(&class->object) == RUBY_MODULE);
}

/* `offset` is where the versions that have a field for the property keep it. */
static uint64_t read_property(struct ruby_heap *heap, const struct ruby_class *class,
                              struct hidden_variable variable, size_t offset)
{
    if (heap->layout->class_storage == CLASS_TABLE)
        return find_in_table(heap, &class->object, variable);
    if (heap->layout->class_storage == CLASS_SHAPE)
        return find_in_shape(heap, &class->object, variable);
    return memory_read_u64(heap->memory, class->address + offset);
}

static bool read_class_name(struct ruby_heap *heap, const struct ruby_class *class,
                            struct out *text)
{
    enum { CLASS_PATH = 152 };
    struct hidden_variable variable = {"__classpath__", &heap->name_id};
    size_t start = text->size;
    /* A class inside an anonymous one is called "#<Class:0x...>::Name". */
    if (read_string(heap, read_property(heap, class, variable, CLASS_PATH), text) &&
        text->size > start && text->data[start] != '#')
        return true;
    text->size = start;
    return false;
}

bool ruby_read_method_prefix(struct ruby_heap *heap, uint64_t owner, struct out *text)
{
    struct ruby_class class;
    if (!ruby_read_object(heap, owner, &class.object))
        return false;
    if (ruby_type_of(&class.object) == RUBY_INCLUDED_MODULE)
        owner = class.object.fields[0];
    if (!read_class(heap, owner, &class))
        return false;
    if (!heap->has_class_names)
        return true;

    bool is_singleton = ruby_type_of(&class.object) == RUBY_CLASS &&
                        (class.object.flags & heap->layout->singleton_flag);
    struct hidden_variable attached = {"__attached__", &heap->attached_id};
    if ((!is_singleton ||
         read_class(heap, read_property(heap, &class, attached, heap->layout->attached_object),
                    &class)) &&
        read_class_name(heap, &class, text))
        out_char(text, is_singleton ? '.' : '#');
    return !heap->met_compaction;
}

static void find_symbol_table(struct ruby_heap *heap)
{
    vec_for_each (variable, &ruby_build_of(heap->process)->symbol_tables) {
        heap->symbol_table = heap->process->bias + *variable;
        if (symbol_is(heap, '+', "+"))
            return;
    }
    heap->symbol_table = 0;
}

static bool can_name_classes(struct ruby_heap *heap)
{
    uint64_t variable = heap->process->bias + ruby_build_of(heap->process)->object_class;
    CLEANUP(out_deinit) struct out name = {0};
    struct ruby_class class;
    return read_class(heap, memory_read_u64(heap->memory, variable), &class) &&
           read_class_name(heap, &class, &name) && str_equal(out_string(&name), "Object");
}

bool ruby_heap_check(struct ruby_heap *heap)
{
    /* A try also fails while the collector is moving one of the objects that it reads. */
    enum { MAX_TRIES = 20 };
    if (heap->failed_checks == MAX_TRIES || (heap->symbol_table && heap->has_class_names))
        return true;
    find_symbol_table(heap);
    heap->has_class_names = can_name_classes(heap);
    heap->met_compaction = false;
    if (heap->symbol_table && heap->has_class_names)
        return true;
    if (heap->memory->failure || ++heap->failed_checks < MAX_TRIES)
        return false;
    warnings_add(heap->process->warnings,
                 "this build of %s keeps the names of %s in an unknown way, so its stacks lack "
                 "them; a newer Hotline may know it",
                 heap->process->build->version, heap->symbol_table ? "classes" : "C methods");
    return true;
}
