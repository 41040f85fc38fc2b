/* docs/symbols.md specifies the payload. */
#include "image/embed.h"

#include "image/find/pin.h"
#include "image/native.h"

#include <libdeflate.h>

enum { PAYLOAD_VERSION = 1, MAX_EMBEDDED_FILE = 16 << 20 };

enum part_kind {
    PART_FINGERPRINT = 1,
    PART_SYMBOLS = 2,
    PART_CONTENTS = 3,
    PART_MEMBER_START = 4,
};

static void write_block(struct out *out, const void *data, size_t size)
{
    out_uleb(out, size);
    out_bytes(out, data, size);
}

static struct cursor read_block(struct cursor *cursor)
{
    return cursor_slice(cursor, cursor_uleb(cursor));
}

static void write_part(struct out *payload, enum part_kind kind, const void *data, size_t size)
{
    out_uleb(payload, kind);
    write_block(payload, data, size);
}

static void write_identity(struct native_image *native, struct out *payload)
{
    struct image *image = &native->image;
    bool is_file = image->kind == IMAGE_ELF || image->kind == IMAGE_VDSO;
    const struct binary *binary = is_file ? image->ops->binary(image) : NULL;
    struct bytes contents = binary ? binary->elf->contents : (struct bytes){0};
    const struct build_id *id = binary ? &binary->elf->build_id : &image->build_id;
    CLEANUP(out_deinit) struct out part = {0};
    write_block(&part, id->bytes, id->size);
    out_uleb(&part, contents.size);
    out_uleb(&part, binary && !id->size ? libdeflate_crc32(0, contents.data, contents.size) : 0);
    write_part(payload, PART_FINGERPRINT, part.data, part.size);
    if (binary && image->kind == IMAGE_VDSO)
        write_part(payload, PART_CONTENTS, contents.data, contents.size);
    if (image_is_member(image)) {
        part.size = 0;
        out_uleb(&part, native->pinned->member_start);
        write_part(payload, PART_MEMBER_START, part.data, part.size);
    }
}

/* Empty unless the file was only ever in memory, where no reader will find it. */
static struct bytes contents_to_keep(struct native_image *native)
{
    bool is_lost = native->is_in_memory || (native->pinned && native->pinned->is_loaded_part);
    const struct binary *binary = is_lost ? image_binary(&native->image) : NULL;
    return binary && binary->elf->contents.size <= MAX_EMBEDDED_FILE ? binary->elf->contents
                                                                     : (struct bytes){0};
}

bool image_must_be_announced(struct image *image)
{
    return image->ops == &elf_image_ops &&
           (native_image(image)->is_in_memory || native_image(image)->has_own_key);
}

bool image_is_member(struct image *image)
{
    const struct pinned_file *pinned =
        image->ops == &elf_image_ops ? native_image(image)->pinned : NULL;
    return pinned && pinned->member_start;
}

static void write_new_symbols(struct native_image *native, const uint64_t *offsets, size_t count,
                              struct image_written *written, struct out *part)
{
    AUTO_FREE struct image_symbol *symbols = xreallocarray(NULL, count, sizeof *symbols);
    image_find_symbols(&native->image, offsets, count, symbols);
    for (size_t i = 0; i < count; i++) {
        if (!symbols[i].raw_name)
            continue;
        /* Aliases can differ in size. */
        uint64_t *known_size = map_insert(&written->symbol_sizes, symbols[i].start, NULL);
        if (*known_size == symbols[i].size)
            continue;
        *known_size = symbols[i].size;
        out_uleb(part, symbols[i].start);
        out_uleb(part, symbols[i].size);
        out_cstring(part, symbols[i].raw_name);
    }
}

bool image_embed(struct image *image, const uint64_t *offsets, size_t count,
                 struct image_written *written, struct out *payload)
{
    if (image->ops != &elf_image_ops && image->ops != &kernel_image_ops)
        return false;
    struct native_image *native = native_image(image);
    CLEANUP(out_deinit) struct out symbols = {0};
    write_new_symbols(native, offsets, count, written, &symbols);
    struct bytes contents =
        count && !written->contents ? contents_to_keep(native) : (struct bytes){0};
    if (!symbols.size && !contents.size && written->identity)
        return false;
    out_uleb(payload, PAYLOAD_VERSION);
    write_block(payload, native->key.data, native->key.size);
    out_uleb(payload, native->since);
    if (!written->identity)
        write_identity(native, payload);
    written->identity = true;
    if (contents.size) {
        write_part(payload, PART_CONTENTS, contents.data, contents.size);
        written->contents = true;
    }
    if (symbols.size)
        write_part(payload, PART_SYMBOLS, symbols.data, symbols.size);
    return true;
}

static void read_fingerprint(struct embedded_image *embedded, struct cursor *part)
{
    struct cursor id = read_block(part);
    struct fingerprint fingerprint = {.build_id = build_id_make(id.start, id.size)};
    fingerprint.size = cursor_uleb(part);
    fingerprint.crc = (uint32_t)cursor_uleb(part);
    if (part->failed)
        return;
    embedded->fingerprint = fingerprint;
    embedded->present = true;
}

static void read_symbols(struct embedded_image *embedded, struct cursor *part)
{
    while (cursor_left(part)) {
        struct symbol_candidate symbol = {.start = cursor_uleb(part)};
        symbol.size = cursor_uleb(part);
        symbol.name = arena_strdup(&embedded->arena, cursor_string(part));
        if (!part->failed)
            vec_push(&embedded->symbols, symbol);
    }
}

bool image_store_add_embedded(struct image_store *store, struct bytes payload)
{
    struct cursor cursor = cursor_make(payload.data, payload.size, false);
    uint64_t version = cursor_uleb(&cursor);
    if (version > PAYLOAD_VERSION) {
        warnings_add(image_store_warnings(store),
                     "the embedded names have version %llu, which needs a newer Hotline",
                     (unsigned long long)version);
        return true;
    }
    struct cursor key = read_block(&cursor);
    uint64_t since = cursor_uleb(&cursor);
    if (cursor.failed || !version)
        return false;
    struct embedded_image *embedded =
        image_store_embedded(store, (struct bytes){.data = key.start, .size = key.size}, since);
    while (cursor_left(&cursor)) {
        uint64_t kind = cursor_uleb(&cursor);
        struct cursor part = read_block(&cursor);
        if (kind == PART_FINGERPRINT)
            read_fingerprint(embedded, &part);
        else if (kind == PART_SYMBOLS)
            read_symbols(embedded, &part);
        else if (kind == PART_MEMBER_START)
            embedded->member_start = cursor_uleb(&part);
        else if (kind == PART_CONTENTS)
            embedded->contents = (struct bytes){
                .data = arena_copy(&embedded->arena, part.start, part.size), .size = part.size};
        if (part.failed)
            return false;
    }
    return true;
}
