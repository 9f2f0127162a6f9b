#include "hardware/expr/token.h"

#include "base/parse.h"

/* A spelling comes before any shorter one that it starts with. Intel's files write "> =". */
static const struct {
    char spelling[4];
    enum pms_expr_operation operation;
    unsigned precedence;
} operators[] = {
    {"/", PMS_OP_DIVIDE, 7},
    {"+", PMS_OP_ADD, 6},
    {"*", PMS_OP_MULTIPLY, 7},
    {"-", PMS_OP_SUBTRACT, 6},
    {"%", PMS_OP_REMAINDER, 7},
    {"<<", PMS_OP_SHIFT_LEFT, 5},
    {">>", PMS_OP_SHIFT_RIGHT, 5},
    {"<=", PMS_OP_LESS_EQUAL, 4},
    {"< =", PMS_OP_LESS_EQUAL, 4},
    {"<", PMS_OP_LESS, 4},
    {">=", PMS_OP_GREATER_EQUAL, 4},
    {"> =", PMS_OP_GREATER_EQUAL, 4},
    {">", PMS_OP_GREATER, 4},
    {"==", PMS_OP_EQUAL, 4},
    {"!=", PMS_OP_UNEQUAL, 4},
    {"&&", PMS_OP_AND, 3},
    {"&", PMS_OP_AND, 3},
    {"^", PMS_OP_XOR, 2},
    {"||", PMS_OP_OR, 1},
    {"|", PMS_OP_OR, 1},
    {"!", PMS_OP_NOT, 0},
};

static bool is_digit(char character)
{
    return character >= '0' && character <= '9';
}

static bool is_space(char character)
{
    return character == ' ' || (character >= '\t' && character <= '\r');
}

static bool is_name_character(char character)
{
    char lower = (char)(character | 0x20);
    return (lower >= 'a' && lower <= 'z') || is_digit(character) || character == '_' ||
           character == '.' || character == ':' || character == '?';
}

/* Between a pair of @, the characters of event terms need no backslash. */
static size_t name_end(const char *text, size_t at)
{
    size_t opened = PMS_NONE;
    for (;; at++) {
        if (text[at] == '\\' && text[at + 1])
            at++;
        else if (text[at] == '@')
            opened = opened == PMS_NONE ? at : PMS_NONE;
        else if (is_name_character(text[at]))
            continue;
        else if (opened == PMS_NONE)
            return at;
        else if (!text[at] || !strchr("-,=", text[at]))
            return opened;
    }
}

bool pms_token_is(const char *text, const struct pms_token *token, const char *word)
{
    size_t length = strlen(word);
    return token->end - token->start == length && !memcmp(text + token->start, word, length);
}

/* A number, unless a longer name starts with it. */
static void classify_word(const char *text, struct pms_token *token)
{
    const char *first = text + token->start;
    token->kind = PMS_TOKEN_NAME;
    if (is_digit(first[0]) || (first[0] == '.' && is_digit(first[1]))) {
        const char *end;
        token->number = pms_scan_real(first, &end);
        if (end >= text + token->end) {
            token->kind = PMS_TOKEN_NUMBER;
            token->end = (size_t)(end - text);
        }
    } else if (pms_token_is(text, token, "if")) {
        token->kind = PMS_TOKEN_IF;
    } else if (pms_token_is(text, token, "else")) {
        token->kind = PMS_TOKEN_ELSE;
    } else if (pms_token_is(text, token, "NaN")) {
        token->kind = PMS_TOKEN_NUMBER;
        token->number = __builtin_nan("");
    }
}

static void classify_sign(const char *text, struct pms_token *token)
{
    const char *first = text + token->start;
    token->end = token->start + 1;
    if (*first == '(' || *first == ')' || *first == ',') {
        token->kind = *first == '('   ? PMS_TOKEN_OPEN
                      : *first == ')' ? PMS_TOKEN_CLOSE
                                      : PMS_TOKEN_COMMA;
        return;
    }
    for (size_t i = 0; i < PMS_LENGTH(operators); i++) {
        if (*first == operators[i].spelling[0] && pms_starts_with(first, operators[i].spelling)) {
            token->kind = PMS_TOKEN_OPERATOR;
            token->operation = operators[i].operation;
            token->precedence = operators[i].precedence;
            token->end = token->start + strlen(operators[i].spelling);
            return;
        }
    }
    token->kind = PMS_TOKEN_STRAY;
    while ((text[token->end] & 0xc0) == 0x80)
        token->end++;
}

struct pms_token pms_token_next(const char *text, size_t from)
{
    while (is_space(text[from]))
        from++;
    struct pms_token token = {.kind = PMS_TOKEN_END, .start = from, .end = name_end(text, from)};
    if (token.end > from) {
        classify_word(text, &token);
    } else if (text[from] == '#') {
        token.kind = PMS_TOKEN_LITERAL;
        token.end = name_end(text, from + 1);
    } else if (text[from]) {
        classify_sign(text, &token);
    }
    return token;
}

const char *pms_token_name(struct pms_arena *arena, const char *text, const struct pms_token *token)
{
    char *name = pms_arena_new(arena, char, token->end - token->start + 1);
    if (!name)
        return NULL;
    for (size_t at = token->start, length = 0; at < token->end; at++) {
        if (text[at] == '\\')
            name[length++] = text[++at];
        else
            name[length++] = (char)(text[at] == '@' ? '/' : text[at]);
    }
    return name;
}

void pms_expr_escape(struct pms_text *out, const char *name)
{
    struct pms_token alone = pms_token_next(name, 0);
    const char *opening = strchr(name, '/'), *closing = strrchr(name, '/');
    for (const char *at = name; *at; at++) {
        if (opening != closing && (at == opening || at == closing)) {
            pms_text_char(out, '@');
            continue;
        }
        if (!is_name_character(*at) || (at == name && alone.kind != PMS_TOKEN_NAME))
            pms_text_char(out, '\\');
        pms_text_char(out, *at);
    }
}
