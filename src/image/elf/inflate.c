#include "image/elf/inflate.h"

#include "base/heap.h"
#include "base/out.h"

#include <errno.h>
#include <libdeflate.h>
#include <lzma.h>
#include <sys/mman.h>
#include <zstd.h>
#include <zstd_errors.h>

enum { FORMAT_ZLIB = 1, FORMAT_ZSTD = 2 };

/* Real debug sections shrink by a factor of 3 to 30. */
enum { MAX_RATIO = 1024, MAX_MINI_DEBUG_INFO = 256 << 20 };
#define MAX_SECTION_SIZE (UINT64_C(16) << 30)

struct compressed {
    uint32_t format;
    uint64_t size;
    struct bytes stream;
};

static bool is_compressed(const struct elf_section *section)
{
    return section->flags & SHF_COMPRESSED || str_starts_with(section->name, ".zdebug_");
}

static struct compressed read_header(const struct elf_file *elf, const struct elf_section *section)
{
    struct cursor cursor = elf_cursor(elf, section->contents);
    struct compressed header = {.format = FORMAT_ZLIB};
    if (section->flags & SHF_COMPRESSED) {
        header.format = cursor_u32(&cursor);
        cursor_take(&cursor, elf->is_64 ? 4 : 0);
        header.size = elf_word(elf, &cursor);
        elf_word(elf, &cursor);
    } else {
        /* "ZLIB", then the size, which is big-endian in any file. */
        cursor_take(&cursor, 4);
        for (int i = 0; i < 8; i++)
            header.size = header.size << 8 | cursor_u8(&cursor);
    }
    header.stream = (struct bytes){.data = cursor.start + cursor.at, .size = cursor_left(&cursor)};
    if (header.size > MIN(header.stream.size * MAX_RATIO, MAX_SECTION_SIZE))
        header.size = 0;
    return header;
}

void section_data_init(struct section_data *data, const struct elf_file *elf,
                       const struct elf_section *section)
{
    *data = (struct section_data){0};
    if (!section)
        return;
    if (!is_compressed(section)) {
        data->bytes = section->contents;
        return;
    }
    /*
     * Anonymous pages use no memory until they are written, so a header that claims a huge size
     * does no harm.
     */
    uint64_t size = read_header(elf, section).size;
    void *room = mmap(NULL, size, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (room == MAP_FAILED && errno == ENOMEM)
        exit_out_of_memory();
    if (room == MAP_FAILED)
        return;
    madvise(room, size, MADV_HUGEPAGE);
    *data = (struct section_data){.bytes = {.data = room, .size = size}, .owned = true};
}

void section_data_deinit(struct section_data *data)
{
    if (data->owned)
        munmap((void *)data->bytes.data, data->bytes.size);
    *data = (struct section_data){0};
}

static bool inflate_zlib(struct bytes stream, void *room, size_t size)
{
    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    if (!inflater)
        exit_out_of_memory();
    bool done = libdeflate_zlib_decompress(inflater, stream.data, stream.size, room, size, NULL) ==
                LIBDEFLATE_SUCCESS;
    libdeflate_free_decompressor(inflater);
    return done;
}

static bool inflate_zstd(struct bytes stream, void *room, size_t size)
{
    size_t result = ZSTD_decompress(room, size, stream.data, stream.size);
    if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation)
        exit_out_of_memory();
    return result == size;
}

bool section_data_inflate(struct section_data *data, const struct elf_file *elf,
                          const struct elf_section *section)
{
    if (!data->owned)
        return !section || !is_compressed(section);
    struct compressed header = read_header(elf, section);
    void *room = (void *)data->bytes.data;
    size_t size = data->bytes.size;
    if (header.format == FORMAT_ZLIB && inflate_zlib(header.stream, room, size))
        return true;
    if (header.format == FORMAT_ZSTD && inflate_zstd(header.stream, room, size))
        return true;
    madvise(room, size, MADV_DONTNEED);
    return false;
}

bool section_data_load(struct section_data *data, const struct elf_file *elf, const char *name)
{
    const struct elf_section *section = elf_find_section(elf, name);
    section_data_init(data, elf, section);
    if (section && section_data_inflate(data, elf, section))
        return true;
    section_data_deinit(data);
    return false;
}

struct elf_file *elf_open_mini_debug_info(const struct elf_file *elf, struct warnings *warnings)
{
    enum { STEP = 64 * 1024 };
    const struct elf_section *section = elf_find_section(elf, ".gnu_debugdata");
    lzma_stream stream = LZMA_STREAM_INIT;
    if (!section)
        return NULL;
    lzma_ret status = lzma_stream_decoder(&stream, MAX_MINI_DEBUG_INFO, 0);
    stream.next_in = section->contents.data;
    stream.avail_in = section->contents.size;
    struct out inflated = {0};
    while (status == LZMA_OK && inflated.size < MAX_MINI_DEBUG_INFO) {
        stream.next_out = (uint8_t *)out_reserve(&inflated, STEP);
        stream.avail_out = STEP;
        status = lzma_code(&stream, LZMA_FINISH);
        inflated.size += STEP - stream.avail_out;
    }
    lzma_end(&stream);
    if (status == LZMA_MEM_ERROR)
        exit_out_of_memory();
    struct error error;
    struct bytes contents = {.data = (uint8_t *)inflated.data,
                             .size = status == LZMA_STREAM_END ? inflated.size : 0};
    struct elf_file *mini = elf_create(contents, ELF_ALLOCATED, elf->path, &error);
    if (!mini)
        warnings_add(warnings,
                     "%s: its MiniDebugInfo is damaged or larger than %d MB, and is not used",
                     elf->path, MAX_MINI_DEBUG_INFO >> 20);
    return mini;
}
