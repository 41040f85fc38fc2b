#include "base/gzip.h"

#include <libdeflate.h>

void out_gzip(struct out *out, struct bytes data, int level)
{
    libdeflate_set_memory_allocator(xmalloc, free);
    struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(level);
    size_t room = libdeflate_gzip_compress_bound(compressor, data.size);
    char *start = out_reserve(out, room);
    out->size += libdeflate_gzip_compress(compressor, data.data, data.size, start, room);
    libdeflate_free_compressor(compressor);
}
