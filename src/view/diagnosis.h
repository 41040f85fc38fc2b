/* What `doctor` prints. */
#pragma once

#include "base/out.h"
#include "doctor/diagnosis.h"

void checkup_write_text(struct out *out, const struct checkup *checkup);
void checkup_write_json(struct out *out, const struct checkup *checkup);
