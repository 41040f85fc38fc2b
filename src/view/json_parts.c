#include "view/json_parts.h"

void view_json_cost(struct json *json, struct cost cost)
{
    json_unsigned(json, "samples", cost.samples);
    json_unsigned(json, "period", cost.period);
}

void view_json_quality(struct json *json, const struct profile *profile)
{
    const struct profile_quality *quality = &profile->quality;
    json_new_line(json, VIEW_JSON_INDENT);
    json_begin_object(json, "quality");
    json_unsigned(json, "lost_samples", quality->lost_samples);
    json_unsigned(json, "unnamed_samples", quality->unnamed_samples);
    json_unsigned(json, "cut_stacks", quality->cut_stacks);
    json_unsigned(json, "unread_stacks", quality->unread_stacks);
    json_bool(json, "recovered", quality->recovered);
    json_end_object(json);

    size_t count;
    const char *const *warnings = warnings_list(profile->warnings, &count);
    json_new_line(json, VIEW_JSON_INDENT);
    json_begin_array(json, "warnings");
    for (size_t i = 0; i < count; i++) {
        json_new_line(json, 2 * VIEW_JSON_INDENT);
        json_string(json, NULL, warnings[i]);
    }
    if (count)
        json_new_line(json, VIEW_JSON_INDENT);
    json_end_array(json);
}

void view_json_begin_report(struct json *json)
{
    json_begin_object(json, NULL);
    json_new_line(json, VIEW_JSON_INDENT);
    json_unsigned(json, "schema", 1);
}

void view_json_end_report(struct json *json, const struct profile *profile)
{
    view_json_quality(json, profile);
    json_new_line(json, 0);
    json_end_object(json);
    json_finish(json);
}
