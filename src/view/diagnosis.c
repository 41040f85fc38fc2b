#include "view/diagnosis.h"

enum { STATE_COLUMNS = 6, TOPIC_COLUMNS = 19 };

static const char *const STATES[] = {
    [FINDING_OK] = "ok", [FINDING_GAP] = "gap", [FINDING_NOTE] = "note"};

void diagnosis_write_text(struct out *out, const struct diagnosis *diagnosis)
{
    vec_for_each (finding, diagnosis) {
        out_printf(out, "%-*s%-*s", STATE_COLUMNS, STATES[finding->state], TOPIC_COLUMNS,
                   finding->topic);
        out_text(out, finding->text);
        out_char(out, '\n');
        if (finding->cure)
            out_printf(out, "%*scure: %s\n", STATE_COLUMNS + TOPIC_COLUMNS, "", finding->cure);
    }
}

void diagnosis_write_json(struct out *out, const struct diagnosis *diagnosis)
{
    out_str(out, "{\"schema\": 1, \"findings\": [");
    vec_for_each (finding, diagnosis) {
        out_printf(out, "%s\n  {\"topic\": \"%s\", \"state\": \"%s\", \"text\": ",
                   finding == diagnosis->items ? "" : ",", finding->topic, STATES[finding->state]);
        out_json(out, finding->text);
        if (finding->cure) {
            out_str(out, ", \"cure\": ");
            out_json(out, finding->cure);
        }
        out_char(out, '}');
    }
    out_str(out, "\n]}\n");
}
