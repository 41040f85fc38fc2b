#include "view/diagnosis.h"

#include "base/json.h"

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
    struct json json = {.out = out};
    json_begin_object(&json, NULL);
    json_unsigned(&json, "schema", 1);
    json_begin_array(&json, "findings");
    vec_for_each (finding, diagnosis) {
        json_new_line(&json, 2);
        json_begin_object(&json, NULL);
        json_string(&json, "topic", finding->topic);
        json_string(&json, "state", STATES[finding->state]);
        json_string(&json, "text", finding->text);
        json_optional_string(&json, "cure", finding->cure);
        json_end_object(&json);
    }
    json_new_line(&json, 0);
    json_end_array(&json);
    json_end_object(&json);
    json_finish(&json);
}
