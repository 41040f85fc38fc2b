#include "dump_builder.h"

enum { PID = 7, X86_64 = 62 };

void built_dump_init(struct built_dump *dump, uint32_t padding)
{
    *dump = (struct built_dump){.warnings = warnings_create()};
    uint32_t header[10] = {JIT_MAGIC, 1, JIT_HEADER_SIZE, X86_64, padding, PID};
    out_bytes(&dump->bytes, header, sizeof header);
}

void built_dump_deinit(struct built_dump *dump)
{
    jit_index_deinit(&dump->index);
    if (dump->image)
        dump->image->ops->destroy(dump->image);
    warnings_destroy(dump->warnings);
    out_deinit(&dump->bytes);
}

void built_dump_record(struct built_dump *dump, uint32_t id, uint64_t time, size_t size)
{
    out_u32(&dump->bytes, id);
    out_u32(&dump->bytes, (uint32_t)(JIT_PREFIX_SIZE + size));
    out_u64(&dump->bytes, time);
}

uint64_t built_dump_load(struct built_dump *dump, uint64_t time, uint64_t address, uint64_t size,
                         const char *name)
{
    uint64_t fields[] = {PID, address, address, size, ++dump->loads};
    built_dump_record(dump, JIT_LOAD, time, sizeof fields + strlen(name) + 1 + size);
    out_bytes(&dump->bytes, fields, sizeof fields);
    out_cstring(&dump->bytes, name);
    out_repeat(&dump->bytes, '\x90', size);
    return dump->loads;
}

void built_dump_move(struct built_dump *dump, uint64_t time, uint64_t index, uint64_t from,
                     uint64_t to, uint64_t size)
{
    uint64_t fields[] = {PID, to, from, to, size, index};
    built_dump_record(dump, JIT_MOVE, time, sizeof fields);
    out_bytes(&dump->bytes, fields, sizeof fields);
}

void built_dump_unload(struct built_dump *dump, uint64_t time, uint64_t address, uint64_t size)
{
    uint64_t fields[] = {address, size};
    built_dump_record(dump, JIT_UNLOAD, time, sizeof fields);
    out_bytes(&dump->bytes, fields, sizeof fields);
}

void built_dump_read(struct built_dump *dump, enum jit_layer layer)
{
    struct bytes bytes = {.data = (const uint8_t *)dump->bytes.data, .size = dump->bytes.size};
    struct jit_dump *reader =
        jit_dump_create("jit-7.dump", jit_input_from_bytes(bytes), dump->warnings);
    dump->image = jit_dump_image(reader);
    for (struct jit_placement placement; jit_dump_next(reader, true, &placement);) {
        if (layer != JIT_TIMED)
            placement.time = 0;
        jit_index_place(&dump->index, layer, &placement);
    }
    jit_dump_warn(reader);
}

const char *jit_name_at(const struct jit_index *index, uint64_t address, uint64_t time)
{
    struct jit_hit hit;
    struct image_symbol symbol;
    if (!jit_index_find(index, address, time, &hit, &TIME_SPAN_ALL))
        return "";
    image_find_symbols(hit.image, &hit.offset, 1, &symbol);
    return symbol.name;
}
