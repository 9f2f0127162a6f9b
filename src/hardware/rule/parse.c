/* The one parser of rules' values, led by the forms in list.h. */
#include "base/parse.h"
#include "base/text.h"
#include "hardware/rule/rule.h"

#define SPACE " \t\r\n"

enum value {
    BARE,
    NUMBER,
    COUNT,
    FLAG,
    RANGES,
    MASKED,
    NAME,
    NAMES,
    FIELD,
    EVENT,
    TEXT,
    DIES,
    COUNTERS,
    CLAIM,
};

struct key {
    const char *name; /* NULL after the last */
    enum value value;
    bool optional;
    const char *among;
};

#define ANY_NAME "<name>"
#define ANY_FIELD "<field>"
#define TERMS(...)                                                                                 \
    .keys = (const struct key[])                                                                   \
    {                                                                                              \
        __VA_ARGS__,                                                                               \
        {                                                                                          \
            0                                                                                      \
        }                                                                                          \
    }
#define ROWS(effect) effect, .has_rows = true
#define FORM(id, name, ...) {name, __VA_ARGS__},

static const struct form {
    char name[24];
    enum value value;
    bool has_rows;
    const struct key *keys;
} forms[PMS_RULES] = {PMS_RULE_LIST(FORM)};

static const struct key selector_keys[] = {
    {"*", BARE}, {"generic", NAMES}, {ANY_FIELD, RANGES}, {0}};
static const struct key claim_keys[] = {{ANY_FIELD, BARE}, {0}};

struct parser {
    struct pms_arena *arena;
    struct pms_strings fields;
};

static void parser_release(struct parser *parser)
{
    pms_vector_release(&parser->fields);
}

const char *pms_rule_name(enum pms_rule_id id)
{
    return forms[id].name;
}

enum pms_rule_id pms_rule_named(const char *name)
{
    enum pms_rule_id id = 0;
    while (id < PMS_RULES && !pms_equal_any_case(name, forms[id].name))
        id++;
    return id;
}

static struct pms_error *is_not(const char *text, const char *expected)
{
    return pms_error_new(PMS_ERROR_INVALID, "'%.60s' is not %s", text, expected);
}

/* Two numbers with a mark between them, or with `alone` one number that stands for both. */
static bool parse_pair(const char *text, char mark, bool alone, uint64_t *first, uint64_t *second)
{
    char head[24] = "";
    const char *tail = strchrnul(text, mark);
    if ((size_t)(tail - text) < sizeof(head))
        memcpy(head, text, (size_t)(tail - text));
    return (*tail || alone) && pms_parse_unsigned(head, first) &&
           pms_parse_unsigned(*tail ? tail + 1 : head, second);
}

bool pms_parse_range(const char *text, uint64_t *low, uint64_t *high)
{
    return parse_pair(text, '-', true, low, high) && *low <= *high;
}

static struct pms_error *parse_number(const char *text, enum value value, uint64_t *number)
{
    if (value == FLAG && (pms_equal(text, "true") || pms_equal(text, "false"))) {
        *number = *text == 't';
        return NULL;
    }
    bool valid = pms_parse_unsigned(text, number);
    if (value == FLAG)
        return valid && *number <= 1 ? NULL : is_not(text, "0 or 1");
    if (value == COUNT)
        return valid && *number ? NULL : is_not(text, "a number above 0");
    return valid ? NULL : is_not(text, "a number, such as 8 or 0xff");
}

static bool is_among(const char *words, const char *word)
{
    size_t length = strlen(word);
    for (const char *at = words; at; at = strchr(at, '|')) {
        at += *at == '|';
        if (strncmp(at, word, length) == 0 && (!at[length] || at[length] == '|'))
            return true;
    }
    return false;
}

static struct pms_error *interpret(struct parser *parser, const struct key *key,
                                   struct pms_rule_choice *choice)
{
    const char *text = choice->text;
    choice->mask = UINT64_MAX;
    if (key->value == RANGES)
        return pms_parse_range(text, &choice->low, &choice->high)
                   ? NULL
                   : is_not(text, "a number or a range, such as 0x10-0x1f");
    if (key->value == MASKED) {
        if (!parse_pair(text, '/', false, &choice->low, &choice->mask))
            return is_not(text, "CONFIG/MASK, such as 0xc0/0xff");
        if (choice->low & ~choice->mask)
            return pms_error_new(PMS_ERROR_INVALID, "'%s' has bits outside its mask", text);
    } else if (key->value == NUMBER || key->value == COUNT || key->value == FLAG) {
        PMS_TRY(parse_number(text, key->value, &choice->low));
    }
    choice->high = choice->low;
    if (key->among && !is_among(key->among, text))
        return pms_error_new(PMS_ERROR_INVALID, "'%.60s' is none of %s", text, key->among);
    return key->value == FIELD ? pms_vector_push(&parser->fields, text) : NULL;
}

/* Takes a word, or what stands in quotes, and the spaces around it. */
static struct pms_error *take_word(struct parser *parser, const char **at, const char *ends,
                                   const char **word)
{
    const char *start = *at + strspn(*at, SPACE);
    bool quoted = *start == '\'' || *start == '"';
    const char *end = quoted ? strchr(start + 1, *start) : start + strcspn(start, ends);
    if (!end)
        return pms_error_new(PMS_ERROR_INVALID, "the quote in %.60s is not closed", start);
    *word =
        PMS_NEED(pms_arena_strndup(parser->arena, start + quoted, (size_t)(end - start) - quoted));
    *at = end + quoted + strspn(end + quoted, SPACE);
    return NULL;
}

static struct pms_error *take_choices(struct parser *parser, const char **at, const struct key *key,
                                      struct pms_rule_term *term)
{
    PMS_SCOPED(pms_vector_release) PMS_VECTOR(struct pms_rule_choice) choices = {0};
    do {
        struct pms_rule_choice choice = {0};
        ++*at;
        PMS_TRY(take_word(parser, at, key->value == EVENT ? SPACE : "=|,;" SPACE, &choice.text));
        if (!*choice.text || **at == '=')
            return pms_error_new(PMS_ERROR_INVALID, "'%.60s' lacks a value", term->key);
        if (key->value == EVENT && pms_ends_with(choice.text, ","))
            choice.text =
                PMS_NEED(pms_arena_strndup(parser->arena, choice.text, strlen(choice.text) - 1));
        PMS_TRY(interpret(parser, key, &choice));
        PMS_TRY(pms_vector_push(&choices, choice));
    } while (**at == '|');
    if (choices.count > 1 && key->value != RANGES && key->value != NAMES && key->value != MASKED)
        return pms_error_new(PMS_ERROR_INVALID, "'%.60s' takes only one value", term->key);
    term->count = choices.count;
    term->items =
        PMS_NEED(pms_arena_copy(parser->arena, choices.items, choices.count, sizeof(*term->items)));
    return NULL;
}

static bool is_open(const struct key *key)
{
    return pms_equal(key->name, ANY_NAME) || pms_equal(key->name, ANY_FIELD);
}

static struct pms_error *refuse_key(const struct key *keys, const char *name)
{
    PMS_SCOPED(pms_text_release) struct pms_text known = {0};
    for (const struct key *key = keys; key->name; key++)
        pms_text_printf(&known, "%s%s", key == keys ? "" : ", ", key->name);
    return pms_error_new(PMS_ERROR_INVALID, "unknown word '%.60s'; the rule takes %s", name,
                         pms_text_string(&known));
}

static struct pms_error *take_term(struct parser *parser, const char **at, const struct key *keys,
                                   const struct key **key, struct pms_rule_term *term)
{
    const char *start = *at;
    PMS_TRY(take_word(parser, at, "=!|,;:" SPACE, &term->key));
    if (!*term->key)
        return pms_error_new(PMS_ERROR_INVALID, "expected a name at '%.60s'", start);
    for (*key = keys;
         (*key)->name && !is_open(*key) && !pms_equal_any_case((*key)->name, term->key);)
        ++*key;
    if (!(*key)->name)
        return refuse_key(keys, term->key);
    if (pms_equal((*key)->name, ANY_FIELD))
        PMS_TRY(pms_vector_push(&parser->fields, term->key));
    term->negated = keys == selector_keys && pms_starts_with(*at, "!=");
    *at += term->negated;
    if (**at == '=' && (*key)->value == BARE)
        return pms_error_new(PMS_ERROR_INVALID, "'%.60s' takes no value", term->key);
    if (**at == '=')
        return take_choices(parser, at, *key, term);
    return (*key)->value == BARE || (*key)->optional
               ? NULL
               : pms_error_new(PMS_ERROR_INVALID, "'%.60s' lacks '=' and a value", term->key);
}

/* Commas and spaces both separate terms. */
static struct pms_error *parse_terms(struct parser *parser, const char *at, const struct key *keys,
                                     struct pms_rule_terms *terms)
{
    PMS_SCOPED(pms_vector_release) PMS_VECTOR(struct pms_rule_term) found = {0};
    uint64_t seen = 0;
    while (*(at += strspn(at, "," SPACE))) {
        struct pms_rule_term term = {0};
        const struct key *key = keys;
        PMS_TRY(take_term(parser, &at, keys, &key, &term));
        if (seen >> (key - keys) & 1)
            return pms_error_new(PMS_ERROR_INVALID, "'%s' is given twice", term.key);
        if (!is_open(key) && key->value != MASKED && keys != selector_keys)
            seen |= UINT64_C(1) << (key - keys);
        if (!pms_equal(key->name, "*"))
            PMS_TRY(pms_vector_push(&found, term));
    }
    terms->count = found.count;
    terms->items =
        PMS_NEED(pms_arena_copy(parser->arena, found.items, found.count, sizeof(*found.items)));
    return NULL;
}

/* "fixed1,any" or "0-3". */
static struct pms_error *parse_counters(char *text, struct pms_rule_counters *counters)
{
    for (char *piece; (piece = strsep(&text, ","));) {
        piece = pms_trim(piece);
        if (!*piece && (counters->general || counters->fixed))
            continue;
        bool fixed = pms_starts_with(piece, "fixed");
        uint64_t most = fixed ? PMS_MOST_FIXED_COUNTERS : PMS_MOST_GENERAL_COUNTERS;
        uint64_t low = 0, high = most - 1;
        if (!pms_equal(piece, "any") &&
            !pms_parse_range(piece + (fixed ? strlen("fixed") : 0), &low, &high))
            return is_not(piece, "a counter, such as 2, 0-3, fixed1 or any");
        if (high >= most)
            return pms_error_new(PMS_ERROR_INVALID, "there is no counter '%s'", piece);
        *(fixed ? &counters->fixed : &counters->general) |=
            (UINT64_C(2) << high) - (UINT64_C(1) << low);
    }
    return NULL;
}

/* "NAME COUNT FIELD...", or "none". */
static struct pms_error *parse_claim(struct parser *parser, const char *text,
                                     struct pms_rule_row *row)
{
    if (pms_equal(text, "none"))
        return NULL;
    const char *at = text, *count;
    PMS_TRY(take_word(parser, &at, SPACE, &row->name));
    PMS_TRY(take_word(parser, &at, SPACE, &count));
    if (!pms_parse_unsigned(count, &row->capacity) || !row->capacity)
        return is_not(text, "NAME COUNT FIELD..., or none");
    return parse_terms(parser, at, claim_keys, &row->told_apart);
}

static struct pms_error *parse_row(struct parser *parser, const char *text, enum value value,
                                   struct pms_rule_row *row)
{
    char *effect = PMS_NEED(pms_arena_strdup(parser->arena, text));
    const char *selector = strsep(&effect, ":");
    if (!effect || !*(effect = pms_trim(effect)))
        return is_not(text, "SELECTOR: EFFECT");
    PMS_TRY(parse_terms(parser, selector, selector_keys, &row->conditions));
    if (value == CLAIM)
        return parse_claim(parser, effect, row);
    if (value == NAME) {
        row->name = effect;
        return strpbrk(effect, SPACE) ? is_not(effect, "one name") : NULL;
    }
    PMS_TRY(parse_counters(strsep(&effect, "+"), &row->first));
    return effect ? parse_counters(effect, &row->second) : NULL;
}

static struct pms_error *parse_rows(struct parser *parser, enum value value, struct pms_rule *rule)
{
    PMS_SCOPED(pms_vector_release) struct pms_strings rows = {0};
    PMS_TRY(pms_split(parser->arena, rule->text, ";", &rows));
    rule->rows.items = PMS_NEED(pms_arena_new(parser->arena, struct pms_rule_row, rows.count));
    PMS_FOR_EACH (row, &rows)
        PMS_TRY(parse_row(parser, *row, value, &rule->rows.items[rule->rows.count++]));
    return NULL;
}

struct pms_error *pms_rule_parse(struct pms_arena *arena, enum pms_rule_id id, const char *text,
                                 struct pms_rule *rule)
{
    const struct form *form = &forms[id];
    PMS_SCOPED(parser_release) struct parser parser = {arena};
    *rule = (struct pms_rule){text};
    if (form->keys)
        PMS_TRY(parse_terms(&parser, text, form->keys, &rule->terms));
    else if (form->has_rows)
        PMS_TRY(parse_rows(&parser, form->value, rule));
    else if (form->value == DIES)
        PMS_TRY(pms_die_map_parse(arena, text, &rule->dies));
    else if (form->value != TEXT)
        PMS_TRY(parse_number(pms_trim(PMS_NEED(pms_arena_strdup(arena, text))), form->value,
                             &rule->number));
    rule->fields.count = parser.fields.count;
    rule->fields.items = PMS_NEED(
        pms_arena_copy(arena, parser.fields.items, parser.fields.count, sizeof(const char *)));
    return NULL;
}
