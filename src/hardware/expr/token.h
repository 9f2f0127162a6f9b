/* Cuts a formula into tokens. */
#pragma once

#include "hardware/expr/expr.h"

struct pms_token {
    enum {
        PMS_TOKEN_END,
        PMS_TOKEN_NUMBER,
        PMS_TOKEN_NAME,
        PMS_TOKEN_LITERAL,
        PMS_TOKEN_OPERATOR,
        PMS_TOKEN_IF,
        PMS_TOKEN_ELSE,
        PMS_TOKEN_OPEN,
        PMS_TOKEN_CLOSE,
        PMS_TOKEN_COMMA,
        PMS_TOKEN_STRAY,
    } kind;
    size_t start, end;
    double number;
    enum pms_expr_operation operation;
    unsigned precedence; /* as a binary operator, from 1; 0 if it is none */
};

/* The first token at or after byte `from`. */
struct pms_token pms_token_next(const char *text, size_t from);

bool pms_token_is(const char *text, const struct pms_token *token, const char *word);

/* The name that a token spells. NULL means no memory. */
const char *pms_token_name(struct pms_arena *arena, const char *text,
                           const struct pms_token *token);
