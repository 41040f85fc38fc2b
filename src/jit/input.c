#include "jit/input.h"

#include "base/file.h"

#include <unistd.h>

enum {
    READ_SIZE = 128 * 1024,
    /* Enough that functions sampled just before an exec reuses the file are still at hand. */
    KEPT_SIZE = 256 * 1024,
    OVERLAP = 64,
};

struct jit_input jit_input_from_bytes(struct bytes contents)
{
    return (struct jit_input){.bytes = contents, .fd = -1};
}

bool jit_input_map(int fd, const char *path, struct jit_input *input, struct error *error)
{
    *input = (struct jit_input){.is_mapped = true, .fd = -1};
    return file_map_fd(fd, path, &input->bytes, error);
}

struct jit_input jit_input_follow(int fd)
{
    return (struct jit_input){.fd = fd};
}

void jit_input_deinit(struct jit_input *input)
{
    if (input->is_mapped)
        file_unmap(&input->bytes);
    close_indirect(&input->fd);
    out_deinit(&input->window);
    *input = (struct jit_input){.fd = -1};
}

static bool read_exactly(int fd, void *data, size_t size, uint64_t offset)
{
    return pread(fd, data, size, (off_t)offset) == (ssize_t)size;
}

static bool has_same_head(const struct jit_input *input)
{
    uint8_t head[sizeof input->head];
    return read_exactly(input->fd, head, input->head_size, 0) &&
           memcmp(head, input->head, input->head_size) == 0;
}

void jit_input_check_start(struct jit_input *input)
{
    input->rewritten |= input->fd >= 0 && !has_same_head(input);
}

static void drop_before(struct jit_input *input, uint64_t offset)
{
    size_t passed = MIN(offset - input->bytes_from, input->window.size);
    if (passed < 2 * KEPT_SIZE)
        return;
    size_t dropped = passed - KEPT_SIZE;
    input->window.size -= dropped;
    memmove(input->window.data, input->window.data + dropped, input->window.size);
    input->bytes_from += dropped;
}

/* Reads the last bytes again with the new ones: if they have changed, so has the file. */
static size_t read_more(struct jit_input *input)
{
    struct out *window = &input->window;
    size_t overlap = MIN(window->size, (size_t)OVERLAP);
    char *room = out_reserve(window, READ_SIZE);
    ssize_t got =
        pread(input->fd, room, READ_SIZE, (off_t)(input->bytes_from + window->size - overlap));
    if (got < 0)
        return 0;
    input->rewritten = (size_t)got < overlap || memcmp(room, room - overlap, overlap) != 0 ||
                       ((size_t)got > overlap && !has_same_head(input));
    if (input->rewritten)
        return 0;
    size_t added = (size_t)got - overlap;
    memmove(room, room + overlap, added);
    window->size += added;
    return added;
}

bool jit_input_refill(struct jit_input *input, uint64_t offset)
{
    if (input->fd < 0 || input->rewritten)
        return false;
    drop_before(input, offset);
    size_t added = read_more(input);
    input->bytes =
        (struct bytes){.data = (const uint8_t *)input->window.data, .size = input->window.size};
    if (!input->bytes_from) {
        input->head_size = MIN(input->bytes.size, sizeof input->head);
        memcpy(input->head, input->bytes.data, input->head_size);
    }
    return added > 0;
}

struct bytes jit_input_fetch(const struct jit_input *input, uint64_t offset, size_t size,
                             struct arena *arena)
{
    if (offset >= input->bytes_from) {
        struct bytes rest = jit_input_rest(input, offset);
        if (rest.size < size)
            return (struct bytes){0};
        return (struct bytes){
            .data = input->fd < 0 ? rest.data : arena_copy(arena, rest.data, size), .size = size};
    }
    uint8_t *copy = arena_alloc(arena, size);
    bool intact =
        !input->rewritten && read_exactly(input->fd, copy, size, offset) && has_same_head(input);
    return intact ? (struct bytes){.data = copy, .size = size} : (struct bytes){0};
}
