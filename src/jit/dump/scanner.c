#include "jit/dump/scanner.h"

#include <inttypes.h>

enum step { STEP_RECORD, STEP_AGAIN, STEP_NEEDS_MORE };

static struct bytes skip(struct bytes bytes, size_t count)
{
    return (struct bytes){.data = bytes.data + count, .size = bytes.size - count};
}

static bool is_known(uint32_t id)
{
    return id <= JIT_UNWINDING_INFO || (id >= JIT_INLINE_INFO && id <= JIT_NOTE);
}

/* Whether it is within about an hour of the records so far. Stray bytes seldom pass this test. */
static bool is_plausible_time(const struct jit_scanner *scanner, uint64_t time)
{
    const uint64_t slack = UINT64_C(1) << 42;
    uint64_t earliest = scanner->first_time - MIN(slack, scanner->first_time / 2);
    return !scanner->has_times || (time >= earliest && (time <= scanner->latest_time ||
                                                        time - scanner->latest_time < slack));
}

static void note_time(struct jit_scanner *scanner, uint64_t time)
{
    if (!scanner->has_times)
        scanner->first_time = time;
    scanner->latest_time = MAX(scanner->latest_time, time);
    scanner->has_times = true;
}

/* False if `rest` cannot start with a record. One with an odd time is judged by those after it. */
static bool may_be_framed(const struct jit_scanner *scanner, struct bytes rest)
{
    enum { MAX_HOPS = 8 };
    for (unsigned hop = 0; hop < MAX_HOPS; hop++) {
        struct cursor prefix = cursor_make(rest.data, rest.size, scanner->header.swap);
        uint32_t id = cursor_u32(&prefix);
        uint32_t size = cursor_u32(&prefix);
        uint64_t time = cursor_u64(&prefix);
        if (prefix.failed || id == JIT_MAGIC)
            return true;
        if (size < JIT_PREFIX_SIZE || size > JIT_MAX_RECORD)
            return false;
        if (is_plausible_time(scanner, time) || size > rest.size)
            return true;
        rest = skip(rest, size);
    }
    return true;
}

/* After damage: JIT_OK if a record surely starts here, or JIT_CUT if more bytes are needed. */
static enum jit_status try_restart(struct jit_scanner *scanner, struct bytes rest)
{
    struct jit_record record;
    if (rest.size < JIT_PREFIX_SIZE)
        return JIT_CUT;
    jit_record_decode((struct bytes){.data = rest.data, .size = JIT_PREFIX_SIZE},
                      scanner->header.swap, &record);
    if (!is_known(record.id) || record.size <= JIT_PREFIX_SIZE || record.size > JIT_MAX_RECORD ||
        !is_plausible_time(scanner, record.time) || scanner->skipped_bytes > JIT_MAX_SKIPPED)
        return JIT_UNFRAMED;
    enum jit_status status = jit_record_decode(rest, scanner->header.swap, &record);
    if (status == JIT_CUT || (status == JIT_OK && may_be_framed(scanner, skip(rest, record.size))))
        return status;
    scanner->skipped_bytes += record.size;
    return JIT_UNFRAMED;
}

/* How far to move on if no record starts here. No record has size 0, so zeros are skipped fast. */
static size_t distance_to_next_try(struct bytes rest)
{
    static const uint8_t zeros[64];
    const size_t size_end = 2 * sizeof(uint32_t);
    bool in_hole = rest.size >= sizeof zeros && memcmp(rest.data, zeros, sizeof zeros) == 0;
    return in_hole ? sizeof zeros - size_end : 1;
}

static enum step find_restart(struct jit_scanner *scanner, struct bytes rest, bool at_end)
{
    while (rest.size && scanner->skipped_bytes <= JIT_MAX_SKIPPED) {
        enum jit_status status = try_restart(scanner, rest);
        if (status == JIT_CUT && !at_end)
            break;
        if (status == JIT_OK) {
            /* What seemed to be the cut end of the file was damage in its middle. */
            if (!scanner->damaged_at)
                scanner->damaged_at = scanner->cut_at;
            scanner->cut_at = 0;
            scanner->state = JIT_SCAN_RECORDS;
            return STEP_AGAIN;
        }
        size_t distance = distance_to_next_try(rest);
        rest = skip(rest, distance);
        scanner->offset += distance;
        scanner->skipped_bytes += distance;
    }
    return STEP_NEEDS_MORE;
}

/* Whether another record starts inside this one, which was then cut short and written over. */
static bool is_overwritten(struct jit_scanner *scanner, struct bytes rest, size_t size)
{
    for (size_t at = JIT_PREFIX_SIZE; at < size; at++)
        if (try_restart(scanner, skip(rest, at)) == JIT_OK)
            return true;
    return false;
}

static enum step start_searching(struct jit_scanner *scanner, uint64_t *reason)
{
    jit_scanner_note_first(reason, scanner->offset++);
    scanner->state = JIT_SCAN_SEARCHING;
    return STEP_AGAIN;
}

static enum step read_header(struct jit_scanner *scanner, struct bytes rest)
{
    struct jit_header header;
    enum jit_status status = jit_header_decode(rest, &header);
    if (scanner->may_lack_header && status != JIT_OK) {
        if (status != JIT_UNFRAMED)
            return STEP_NEEDS_MORE;
        scanner->state = JIT_SCAN_SEARCHING;
        return STEP_AGAIN;
    }
    scanner->header = header;
    if (scanner->header.version > JIT_NEWEST_VERSION) {
        scanner->state = JIT_SCAN_TOO_NEW;
    } else if (status == JIT_UNFRAMED || scanner->header.size > JIT_MAX_RECORD) {
        scanner->state = JIT_SCAN_FOREIGN;
    } else if (status == JIT_OK) {
        scanner->state = JIT_SCAN_RECORDS;
        scanner->offset = scanner->header.size;
    } else {
        return STEP_NEEDS_MORE;
    }
    return STEP_AGAIN;
}

static enum step skip_second_header(struct jit_scanner *scanner, struct bytes rest, bool at_end)
{
    struct jit_header header;
    enum jit_status status = jit_header_decode(rest, &header);
    if (rest.size < JIT_HEADER_SIZE && !at_end)
        return STEP_NEEDS_MORE;
    if (status != JIT_OK)
        return start_searching(scanner, &scanner->damaged_at);
    jit_scanner_note_first(&scanner->doubled_at, scanner->offset);
    scanner->offset += header.size;
    return STEP_AGAIN;
}

static enum step read_record(struct jit_scanner *scanner, struct bytes rest, bool at_end,
                             struct jit_record *record)
{
    enum jit_status status = jit_record_decode(rest, scanner->header.swap, record);
    if (status == JIT_END)
        return STEP_NEEDS_MORE;
    if (record->id == JIT_MAGIC)
        return skip_second_header(scanner, rest, at_end);
    if (!may_be_framed(scanner, rest))
        return start_searching(scanner, &scanner->damaged_at);
    if (status == JIT_CUT)
        return at_end ? start_searching(scanner, &scanner->cut_at) : STEP_NEEDS_MORE;
    if (status == JIT_OK && record->id == JIT_LOAD)
        note_time(scanner, record->time); /* Without one, stray bytes would pass for a record. */
    if (!may_be_framed(scanner, skip(rest, record->size)) &&
        is_overwritten(scanner, rest, record->size))
        return start_searching(scanner, &scanner->damaged_at);

    if (status == JIT_MALFORMED)
        jit_scanner_note_first(&scanner->damaged_at, scanner->offset);
    scanner->offset += record->size;
    if (status == JIT_MALFORMED || !is_known(record->id)) {
        scanner->skipped_bytes += record->size;
        return STEP_AGAIN;
    }
    return STEP_RECORD;
}

bool jit_scanner_next(struct jit_scanner *scanner, bool final, struct jit_record *record,
                      uint64_t *offset)
{
    for (bool at_end = false; scanner->skipped_bytes <= JIT_MAX_SKIPPED;) {
        *offset = scanner->offset;
        struct bytes rest = jit_input_rest(&scanner->input, scanner->offset);
        enum step step;
        if (scanner->state == JIT_SCAN_RECORDS)
            step = read_record(scanner, rest, at_end, record);
        else if (scanner->state == JIT_SCAN_SEARCHING)
            step = find_restart(scanner, rest, at_end);
        else if (scanner->state == JIT_SCAN_HEADER)
            step = read_header(scanner, rest);
        else
            break;
        if (step == STEP_RECORD)
            return true;
        if (step == STEP_NEEDS_MORE && !jit_input_refill(&scanner->input, scanner->offset)) {
            if (at_end || !(final || scanner->input.rewritten))
                break;
            at_end = true;
        }
    }
    return false;
}

bool jit_scanner_fetch(const struct jit_scanner *scanner, uint64_t offset, struct arena *arena,
                       struct jit_record *record)
{
    const struct jit_input *input = &scanner->input;
    bool swap = scanner->header.swap;
    jit_record_decode(jit_input_fetch(input, offset, JIT_PREFIX_SIZE, arena), swap, record);
    return record->size <= JIT_MAX_RECORD &&
           jit_record_decode(jit_input_fetch(input, offset, record->size, arena), swap, record) ==
               JIT_OK;
}

void jit_scanner_warn(const struct jit_scanner *scanner, const char *path,
                      struct warnings *warnings)
{
    const char *unflushed = "the runtime was killed, or had not flushed it yet";
    if (scanner->state == JIT_SCAN_HEADER && !scanner->may_lack_header)
        warnings_add(warnings, "the jitdump %s is %s, so it names nothing: %s", path,
                     scanner->input.bytes.size ? "cut short in its header" : "empty", unflushed);
    if (scanner->state == JIT_SCAN_FOREIGN)
        warnings_add(warnings, "%s is not a jitdump, so it names nothing", path);
    if (scanner->state == JIT_SCAN_TOO_NEW)
        warnings_add(warnings,
                     "the jitdump %s has version %u, and the newest that Hotline reads is %d, so "
                     "its code has no names",
                     path, scanner->header.version, JIT_NEWEST_VERSION);
    if (scanner->cut_at)
        warnings_add(warnings,
                     "the jitdump %s is cut short in the record at byte %" PRIu64
                     ", so its newest functions have no names: %s",
                     path, scanner->cut_at, unflushed);
    if (scanner->damaged_at)
        warnings_add(warnings,
                     "the jitdump %s is damaged at byte %" PRIu64 "; the records that are whole "
                     "were read",
                     path, scanner->damaged_at);
    else if (scanner->doubled_at)
        warnings_add(warnings,
                     "the jitdump %s repeats itself from byte %" PRIu64 ", as when a forked child "
                     "flushes its parent's buffer; each function was read once",
                     path, scanner->doubled_at);
    if (scanner->skipped_bytes > JIT_MAX_SKIPPED)
        warnings_add(warnings,
                     "the jitdump %s was not read past byte %" PRIu64
                     ": over %d MB of it is damaged or unknown",
                     path, scanner->offset, JIT_MAX_SKIPPED >> 20);
}
