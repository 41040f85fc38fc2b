#include "profile/query/sort_keys.h"

static const struct {
    const char *name, *alias, *title;
} KEYS[SORT_KEY_COUNT] = {
    [SORT_COMM] = {"comm", "command", "Command"},
    [SORT_PID] = {"pid", NULL, "Pid:Command"},
    [SORT_TID] = {"tid", NULL, "Tid:Command"},
    [SORT_CPU] = {"cpu", NULL, "CPU"},
    [SORT_DSO] = {"dso", NULL, "Shared Object"},
    [SORT_SYM] = {"sym", "symbol", "Symbol"},
    [SORT_RAWSYM] = {"rawsym", NULL, "Raw Symbol"},
    [SORT_TIER] = {"tier", NULL, "Tier"},
    [SORT_SRCLINE] = {"srcline", NULL, "Source:Line"},
    [SORT_SRCFILE] = {"srcfile", NULL, "Source File"},
    [SORT_TYPE] = {"type", NULL, "Data Type"},
    [SORT_TYPEOFF] = {"typeoff", NULL, "Data Type Offset"},
};

const char *sort_key_name(enum sort_key key)
{
    return KEYS[key].name;
}

const char *sort_key_title(enum sort_key key)
{
    return KEYS[key].title;
}

bool sort_keys_has(const struct sort_keys *keys, enum sort_key key)
{
    for (size_t i = 0; i < keys->count; i++)
        if (keys->items[i] == key)
            return true;
    return false;
}

bool sort_key_find(const char *name, enum sort_key *key, struct error *error)
{
    CLEANUP(out_deinit) struct out known = {0};
    for (*key = 0; *key < SORT_KEY_COUNT; ++*key) {
        const char *alias = KEYS[*key].alias;
        if (strcasecmp(name, KEYS[*key].name) == 0 || (alias && strcasecmp(name, alias) == 0))
            return true;
        out_printf(&known, *key ? ", %s" : "%s", KEYS[*key].name);
    }
    return error_set(error, "unknown sort key '%s'; there are %s", name, out_string(&known));
}

bool sort_keys_need_accesses(const struct sort_keys *keys)
{
    return sort_keys_has(keys, SORT_TYPE) || sort_keys_has(keys, SORT_TYPEOFF);
}

void sort_keys_require(const struct sort_keys *keys, struct profile_options *options)
{
    options->cpus |= sort_keys_has(keys, SORT_CPU);
    options->lines |= sort_keys_has(keys, SORT_SRCLINE) || sort_keys_has(keys, SORT_SRCFILE);
    options->data_addresses |= sort_keys_need_accesses(keys);
}
