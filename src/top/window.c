#include "top/window.h"

#include "profile/build/piece.h"

void profile_window_deinit(struct profile_window *window)
{
    vec_for_each (piece, &window->pieces)
        profile_piece_destroy(*piece);
    vec_deinit(&window->pieces);
    vec_deinit(&window->ends);
}

void profile_window_add(struct profile_window *window, struct profile_piece *piece, uint64_t end)
{
    vec_push(&window->pieces, piece);
    vec_push(&window->ends, end);
}

void profile_window_drop_before(struct profile_window *window, uint64_t time)
{
    struct profile_piece **pieces = window->pieces.items;
    uint64_t *ends = window->ends.items;
    while (window->pieces.count > 1 && ends[0] <= time) {
        profile_piece_destroy(pieces[0]);
        window->start = ends[0];
        memmove(pieces, pieces + 1, --window->pieces.count * sizeof(struct profile_piece *));
        memmove(ends, ends + 1, --window->ends.count * sizeof *ends);
    }
}
