/* `diff` as text and as JSON. */
#pragma once

#include "profile/query/comparison.h"

/* Shows every significant row, and the others that reach `percent_limit` in either recording. */
void view_diff_text(const struct comparison *comparison, double percent_limit, struct out *out);
void view_diff_json(const struct comparison *comparison, struct out *out);
