/* speedscope's own format: a sampled profile for each thread, in time order. */
#include "profile/query/thread_samples.h"
#include "view/export/exports.h"

#include <inttypes.h>

/* A frame's index is its function's, and the mark of a cut stack comes last. */
static void write_frames(const struct profile *profile, struct out *out)
{
    CLEANUP(out_deinit) struct out name = {0};
    vec_for_each (function, &profile->functions) {
        name.size = 0;
        profile_function_write_name(function, &name);
        out_str(out, "{\"name\":");
        out_json(out, out_string(&name));
        out_str(out, ",\"file\":");
        out_json(out, function->file ? function->file : function->dso);
        if (function->line)
            out_printf(out, ",\"line\":%u", function->line);
        out_str(out, "},\n");
    }
    out_str(out, "{\"name\":\"[cut]\"}");
}

static void write_stack(const struct profile *profile, const struct profile_stack *stack,
                        struct out *out)
{
    out_char(out, '[');
    if (stack->cut)
        out_printf(out, "%zu,", profile->functions.count);
    for (uint32_t i = stack->depth; i-- > 0;) {
        const struct profile_location *location = &profile->locations.items[stack->locations[i]];
        for (uint32_t frame = location->frame_count; frame-- > 0;) {
            out_decimal(out, profile->frames.items[location->first_frame + frame].function, 0);
            out_char(out, i || frame ? ',' : ']');
        }
    }
}

static void write_thread(const struct profile *profile, const struct thread_samples *thread,
                         const char *unit, bool by_period, struct out *out)
{
    AUTO_FREE char *name = xasprintf("%s (%d/%d)", thread->thread->comm, (int)thread->thread->pid,
                                     (int)thread->thread->tid);
    out_str(out, "{\"type\":\"sampled\",\"name\":");
    out_json(out, name);
    out_printf(out, ",\"unit\":\"%s\",\"startValue\":0,\"endValue\":%" PRIu64 ",\"samples\":[\n",
               unit, by_period ? thread->period : thread->samples.count);
    for (size_t i = 0; i < thread->samples.count; i++) {
        const struct profile_entry *entry =
            &profile->entries.items[thread->samples.items[i]->entry];
        out_str(out, i ? ",\n" : "");
        write_stack(profile, &profile->stacks.items[entry->stack], out);
    }
    out_str(out, "],\"weights\":[");
    for (size_t i = 0; i < thread->samples.count; i++) {
        out_str(out, i ? "," : "");
        out_decimal(out, by_period ? thread->samples.items[i]->period : 1, 0);
    }
    out_str(out, "]}");
}

void view_speedscope(const struct profile *profile, uint32_t event, bool by_period, struct out *out)
{
    CLEANUP(threads_samples_deinit) struct threads_samples threads;
    threads_samples_init(&threads, profile, event);
    bool is_time = by_period && profile_event_is_clock(&profile->events.items[event]);
    out_str(out, "{\"$schema\":\"https://www.speedscope.app/file-format-schema.json\","
                 "\"exporter\":\"hotline@" HOTLINE_VERSION "\",\"activeProfileIndex\":0,\"name\":");
    out_json(out, profile->events.items[event].name);
    out_str(out, ",\"shared\":{\"frames\":[\n");
    write_frames(profile, out);
    out_str(out, "]},\"profiles\":[\n");
    for (size_t i = 0; i < threads.count; i++) {
        out_str(out, i ? ",\n" : "");
        write_thread(profile, &threads.items[i], is_time ? "nanoseconds" : "none", by_period, out);
    }
    out_str(out, "]}\n");
}
