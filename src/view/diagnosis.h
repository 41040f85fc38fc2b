/* What `doctor` prints. */
#pragma once

#include "base/out.h"
#include "doctor/diagnosis.h"

void diagnosis_write_text(struct out *out, const struct diagnosis *diagnosis);
void diagnosis_write_json(struct out *out, const struct diagnosis *diagnosis);
