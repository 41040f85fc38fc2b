/*
 * D's symbols, by the grammar in the language's ABI. Only the qualified name is shown; types and
 * the arguments of templates are skipped. libiberty's demangler is not used, because its time and
 * output grow exponentially with some inputs, and it cannot be stopped.
 */
#include "image/symbols/languages.h"

#include <ctype.h>

enum { MAX_STEPS = 20000, MAX_DEPTH = 200, MAX_NUMBER = 1 << 20 };

struct parser {
    const char *start, *at, *end;
    unsigned steps, depth;
};

static bool skip_type(struct parser *parser);
static bool parse_qualified_name(struct parser *parser, struct out *name);

static bool take(struct parser *parser, const char *text)
{
    bool found = str_starts_with(parser->at, text);
    parser->at += found ? strlen(text) : 0;
    return found;
}

static bool take_one_of(struct parser *parser, const char *characters)
{
    bool found = *parser->at && strchr(characters, *parser->at);
    parser->at += found;
    return found;
}

static bool at_digit(const struct parser *parser)
{
    return isdigit((unsigned char)*parser->at);
}

static size_t take_number(struct parser *parser)
{
    size_t number = 0;
    for (; at_digit(parser); parser->at++)
        number = MIN(number * 10 + (size_t)(*parser->at - '0'), (size_t)MAX_NUMBER);
    return number;
}

static bool skip_bytes(struct parser *parser, size_t count)
{
    bool fits = count <= (size_t)(parser->end - parser->at);
    parser->at += fits ? count : 0;
    return fits;
}

/* "Q" and a distance in base 26, whose last digit is in lower case. NULL if there is none. */
static const char *take_back_reference(struct parser *parser)
{
    const char *from = parser->at;
    if (!take(parser, "Q"))
        return NULL;
    size_t distance = 0;
    while (isupper((unsigned char)*parser->at) && distance < MAX_NUMBER)
        distance = distance * 26 + (size_t)(*parser->at++ - 'A');
    if (!islower((unsigned char)*parser->at))
        return NULL;
    distance = distance * 26 + (size_t)(*parser->at++ - 'a');
    return distance && distance <= (size_t)(from - parser->start) ? from - distance : NULL;
}

/* Every recursion of the grammar passes through here, which bounds its depth and its time. */
static bool descend(struct parser *parser, bool (*rule)(struct parser *))
{
    if (++parser->steps > MAX_STEPS || parser->depth == MAX_DEPTH)
        return false;
    parser->depth++;
    bool matched = rule(parser);
    parser->depth--;
    return matched;
}

static bool at_name(struct parser parser)
{
    if (*parser.at != 'Q')
        return at_digit(&parser) || take(&parser, "__T") || take(&parser, "__U");
    const char *target = take_back_reference(&parser);
    return target && isdigit((unsigned char)*target);
}

static void skip_modifiers(struct parser *parser)
{
    while (take_one_of(parser, "Oxy") || take(parser, "Ng"))
        continue;
}

/* The calling convention, attributes and parameters of a function, but not its result. */
static bool skip_signature(struct parser *parser)
{
    if (!take_one_of(parser, "FUWRY"))
        return false;
    while (parser->at[0] == 'N' && parser->at[1] && strchr("abcdefijlm", parser->at[1]))
        parser->at += 2;
    while (!take_one_of(parser, "XYZ")) {
        while (take_one_of(parser, "MIJKL") || take(parser, "Nk"))
            continue;
        if (!descend(parser, skip_type))
            return false;
    }
    return true;
}

static bool skip_type(struct parser *parser)
{
    skip_modifiers(parser);
    if (take_one_of(parser, "vghstiklmfdeopjqrcbauwn") || take(parser, "Nn"))
        return true;
    if (take(parser, "z"))
        return take_one_of(parser, "ik");
    if (*parser->at == 'Q')
        return take_back_reference(parser) != NULL;
    if (take_one_of(parser, "CSET"))
        return parse_qualified_name(parser, NULL);
    if (take(parser, "G"))
        take_number(parser);
    else if (take(parser, "H")
                 ? !descend(parser, skip_type)
                 : !take_one_of(parser, "APD") && !take(parser, "Nh") && !skip_signature(parser))
        return false;
    return descend(parser, skip_type);
}

/* A whole symbol, or only a qualified name, as the argument of a template. */
static bool skip_symbol(struct parser *parser)
{
    bool has_type = take(parser, "_D");
    if (!parse_qualified_name(parser, NULL))
        return false;
    take(parser, has_type ? "M" : "");
    return !has_type || take(parser, "Z") || descend(parser, skip_type);
}

static bool skip_float(struct parser *parser)
{
    if (take(parser, "NAN") || take(parser, "INF") || take(parser, "NINF"))
        return true;
    parser->at += strspn(parser->at, "N0123456789ABCDEF");
    bool has_exponent = take(parser, "P");
    take(parser, "N");
    take_number(parser);
    return has_exponent;
}

static bool skip_value(struct parser *parser)
{
    if (take_one_of(parser, "niN") || at_digit(parser)) {
        take_number(parser);
        return true;
    }
    if (take(parser, "e"))
        return skip_float(parser);
    if (take(parser, "c"))
        return skip_float(parser) && take(parser, "c") && skip_float(parser);
    if (take_one_of(parser, "awd")) {
        size_t length = take_number(parser);
        return take(parser, "_") && skip_bytes(parser, 2 * length);
    }
    if (take(parser, "f"))
        return descend(parser, skip_symbol);
    bool matched = take_one_of(parser, "AS");
    for (size_t count = take_number(parser); matched && count; count--)
        matched = descend(parser, skip_value);
    return matched;
}

static bool skip_template_argument(struct parser *parser)
{
    take(parser, "H");
    if (take(parser, "T"))
        return skip_type(parser);
    if (take(parser, "V"))
        return skip_type(parser) && skip_value(parser);
    if (take(parser, "S"))
        return skip_symbol(parser);
    return take(parser, "X") && skip_bytes(parser, take_number(parser));
}

static bool parse_identifier(struct parser *parser, struct out *name)
{
    struct parser earlier = *parser;
    if (*parser->at == 'Q') {
        earlier.at = take_back_reference(parser);
        if (!earlier.at)
            return false;
        parser = &earlier;
    }
    size_t length = take_number(parser);
    const char *text = parser->at;
    if (!length || !skip_bytes(parser, length))
        return false;
    if (name)
        out_bytes(name, text, length);
    return true;
}

static bool parse_name(struct parser *parser, struct out *name)
{
    if (!take(parser, "__T") && !take(parser, "__U"))
        return parse_identifier(parser, name);
    if (!parse_identifier(parser, name))
        return false;
    while (!take(parser, "Z"))
        if (!descend(parser, skip_template_argument))
            return false;
    if (name)
        out_str(name, "!(...)");
    return true;
}

/* A function that encloses the next name has its signature after its own. */
static void skip_enclosing_signature(struct parser *parser)
{
    const char *start = parser->at;
    if (take(parser, "M"))
        skip_modifiers(parser);
    if (!skip_signature(parser) || !at_name(*parser))
        parser->at = start;
}

/* `name` is NULL where the name is only skipped. */
static bool parse_qualified_name(struct parser *parser, struct out *name)
{
    do {
        while (take(parser, "0"))
            continue; /* an anonymous scope */
        if (name && name->size)
            out_char(name, '.');
        if (++parser->steps > MAX_STEPS || !parse_name(parser, name))
            return false;
        skip_enclosing_signature(parser);
    } while (at_name(*parser));
    return true;
}

bool demangle_d(const char *symbol, struct out *name)
{
    if (str_equal(symbol, "_Dmain")) {
        out_str(name, "D main");
        return true;
    }
    if (!str_starts_with(symbol, "_D"))
        return false;
    struct parser parser = {.start = symbol, .at = symbol + 2, .end = symbol + strlen(symbol)};
    /* A method of an interface is entered through a thunk, which adjusts `this` by a number. */
    bool is_thunk = take(&parser, "Ti") || take(&parser, "Thn");
    if (is_thunk && (!take_number(&parser) || !(take(&parser, "_D") || take(&parser, "_"))))
        return false;
    if (!parse_qualified_name(&parser, name))
        return false;
    out_str(name, is_thunk ? " (thunk)" : "");
    take(&parser, "M");
    /* The type shows that the whole name was understood. A "." marks a copy by the optimizer. */
    return (take(&parser, "Z") || skip_type(&parser)) && (!*parser.at || *parser.at == '.');
}
