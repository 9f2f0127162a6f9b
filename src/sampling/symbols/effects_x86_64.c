#include "sampling/symbols/effects.h"

enum {
    FP = PMS_X86_64_FRAME_POINTER,
    SP = PMS_X86_64_STACK_POINTER,
    NO_REGISTER = PMS_X86_64_PC + 1,
    WORD = 8,
    MOST_PREFIXES = 14,
    REX_W = 8,
    REX_R = 4,
    REX_X = 2,
    REX_B = 1,
    SECOND_MAP = 0x100, /* added to an opcode that follows 0F */
    OTHER_MAP = 0x200,  /* stands for any other */
};

/*
 * What follows each opcode:  . nothing   m ModRM   b a byte   w two bytes
 * z four bytes, or two after 66   v the same, or eight after REX.W   q an address
 * B ModRM and a byte   Z ModRM and z   f the same two, but only for test   x not an instruction
 */
static const char first_map[] = "mmmmbzxxmmmmbzxx"
                                "mmmmbzxxmmmmbzxx"
                                "mmmmbzxxmmmmbzxx"
                                "mmmmbzxxmmmmbzxx"
                                "xxxxxxxxxxxxxxxx"
                                "................"
                                "xxxmxxxxzZbB...."
                                "bbbbbbbbbbbbbbbb"
                                "BZxBmmmmmmmmmmmm"
                                "..........x....."
                                "qqqq....bz......"
                                "bbbbbbbbvvvvvvvv"
                                "BBw.xxBZx.xxxbxx"
                                "mmmmxxx.mmmmmmmm"
                                "bbbbbbbbzzxb...."
                                "xxxxx.ff......mm";
static const char second_map[] = "mmmmx.xxxxxxxmxx"
                                 "mmmmmmmmmmmmmmmm"
                                 "xxxxxxxxmmmmmmmm"
                                 "....xxxxxxxxxxxx"
                                 "mmmmmmmmmmmmmmmm"
                                 "mmmmmmmmmmmmmmmm"
                                 "mmmmmmmmmmmmmmmm"
                                 "BBBBmmm.mmxxmmmm"
                                 "zzzzzzzzzzzzzzzz"
                                 "mmmmmmmmmmmmmmmm"
                                 "xx.mBmxxxxxmBmmm"
                                 "mmmmmmmmmxBmmmmm"
                                 "mmBmBBBm........"
                                 "mmmmmmmmmmmmmmmm"
                                 "mmmmmmmmmmmmmmmm"
                                 "mmmmmmmmmmmmmmmx";

struct fields {
    const unsigned char *at;
    unsigned opcode, rex;
    bool short_operands;
    unsigned extension; /* ModRM's middle field, as part of the opcode */
    unsigned reg;       /* the same as a register */
    unsigned rm;        /* the other operand, if it is a register */
    unsigned base;      /* if it is memory at a register and `displacement` */
    bool relative;      /* if it is memory near the instruction */
    int64_t displacement, immediate;
};

static unsigned dwarf_number(unsigned low_bits, bool extended)
{
    static const uint8_t first[] = {0, 2, 1, 3, SP, FP, 4, 5};
    return extended ? 8 + low_bits % 8 : first[low_bits % 8];
}

static int64_t take_signed(struct fields *fields, unsigned size)
{
    uint64_t value = 0, sign = size ? UINT64_C(1) << (8 * size - 1) : 0;
    memcpy(&value, fields->at, size);
    fields->at += size;
    return (int64_t)((value ^ sign) - sign);
}

static void take_modrm(struct fields *fields)
{
    unsigned modrm = *fields->at++, mode = modrm >> 6, low = modrm % 8;
    fields->extension = modrm / 8 % 8;
    fields->reg = dwarf_number(fields->extension, fields->rex & REX_R);
    if (mode == 3) {
        fields->rm = dwarf_number(low, fields->rex & REX_B);
        return;
    }
    bool indexed = false;
    fields->relative = !mode && low == 5;
    if (low == 4) {
        unsigned sib = *fields->at++;
        indexed = sib / 8 % 8 != 4 || fields->rex & REX_X;
        low = sib % 8;
    }
    bool absolute = !mode && low == 5;
    fields->displacement = take_signed(fields, mode == 1 ? 1 : mode == 2 || absolute ? 4 : 0);
    if (!absolute && !indexed)
        fields->base = dwarf_number(low, fields->rex & REX_B);
}

/* Gives the opcode's letter. */
static char take_opcode(struct fields *fields)
{
    static const char prefixes[] = "\x26\x2e\x36\x3e\x64\x65\x66\x67\xf0\xf2\xf3";
    for (int i = 0; i < MOST_PREFIXES && *fields->at && strchr(prefixes, *fields->at); i++)
        fields->short_operands |= *fields->at++ == 0x66;
    if (*fields->at / 16 == 4)
        fields->rex = *fields->at++;
    unsigned first = fields->opcode = *fields->at++, map = 1;
    if (first == 0xc4 || first == 0xc5 || first == 0x62) { /* VEX and EVEX */
        map = first == 0xc5 ? 1 : *fields->at % 8;
        fields->at += first == 0xc5 ? 1 : first == 0xc4 ? 2 : 3;
    } else if (first != 0x0f) {
        return first_map[first];
    } else if (*fields->at == 0x38 || *fields->at == 0x3a) {
        map = *fields->at++ == 0x38 ? 2 : 3;
    }
    unsigned last = *fields->at++;
    fields->opcode = first == 0x0f && map == 1 ? SECOND_MAP + last : OTHER_MAP;
    if (map == 1)
        return (char)(first != 0x0f && second_map[last] == 'x' ? 'm' : second_map[last]);
    return (char)(map == 3 ? 'B' : map == 2 ? 'm' : 'x');
}

static bool take_fields(struct fields *fields)
{
    char letter = take_opcode(fields);
    if (strchr("mBZf", letter))
        take_modrm(fields);
    if (letter == 'f')
        letter = (char)(fields->extension > 1 ? 'm' : fields->opcode == 0xf6 ? 'B' : 'Z');
    bool calls_or_jumps = fields->opcode == 0xe8 || fields->opcode == 0xe9;
    unsigned usual = fields->short_operands && !(fields->rex & REX_W) && !calls_or_jumps ? 2 : 4;
    unsigned size = letter == 'b' || letter == 'B'                            ? 1
                    : letter == 'w'                                           ? 2
                    : letter == 'q' || (letter == 'v' && fields->rex & REX_W) ? WORD
                    : strchr("zZv", letter)                                   ? usual
                                                                              : 0;
    fields->immediate = take_signed(fields, size);
    return letter != 'x';
}

/* A jump through memory near the code is a stub's, or a tail call. */
static enum pms_flow flow_of(const struct fields *fields)
{
    unsigned opcode = fields->opcode;
    if (opcode / 16 == 7 || opcode / 4 == 0xe0 / 4 || opcode / 16 == (SECOND_MAP + 0x80) / 16)
        return PMS_FLOW_BRANCHES;
    if (opcode == 0xe9 || opcode == 0xeb)
        return PMS_FLOW_JUMPS;
    if (opcode == 0xe8 || (opcode == 0xff && fields->extension == 2))
        return PMS_FLOW_CALLS;
    if (opcode == 0xc3 || opcode == 0xc2 ||
        (opcode == 0xff && fields->extension == 4 && fields->relative))
        return PMS_FLOW_RETURNS;
    if (opcode == 0xff && fields->extension > 2 && fields->extension != 6)
        return PMS_FLOW_ESCAPES;
    return opcode == 0x90 || opcode == SECOND_MAP + 0x1f ? PMS_FLOW_PADS : PMS_FLOW_CONTINUES;
}

static void push(struct pms_instruction *instruction, unsigned reg)
{
    pms_add_effect(instruction, PMS_EFFECT_STORE, reg, SP, -WORD);
    pms_add_effect(instruction, PMS_EFFECT_SET, SP, SP, -WORD);
}

static void pop(struct pms_instruction *instruction, unsigned reg)
{
    pms_add_effect(instruction, PMS_EFFECT_SET, SP, SP, WORD);
    pms_add_effect(instruction, PMS_EFFECT_LOAD, reg, SP, -WORD);
}

/* The register that an instruction of the first map computes, if any. */
static unsigned destination_of(const struct fields *fields)
{
    unsigned opcode = fields->opcode;
    if (opcode < 0x38 && opcode % 8 < 4 && opcode % 2) /* arithmetic, but not on bytes or cmp */
        return opcode & 2 ? fields->reg : fields->rm;
    if (opcode == 0x81 || opcode == 0x83)
        return fields->extension == 7 ? NO_REGISTER : fields->rm;
    if (opcode / 8 == 0xb8 / 8)
        return dwarf_number(opcode, fields->rex & REX_B);
    if (opcode == 0x87)
        return fields->reg == SP ? SP : fields->rm;
    if (opcode == 0x63 || opcode == 0x69 || opcode == 0x6b || opcode == 0x8b || opcode == 0x8d)
        return fields->reg;
    return opcode == 0x89 || opcode == 0xc1 || opcode == 0xc7 ? fields->rm : NO_REGISTER;
}

static void add_effects(const struct fields *fields, struct pms_instruction *instruction)
{
    unsigned opcode = fields->opcode, in_opcode = dwarf_number(opcode, fields->rex & REX_B);
    unsigned destination = destination_of(fields);
    bool wide = fields->rex & REX_W, moves = wide && (opcode == 0x89 || opcode == 0x8b);
    if (instruction->flow == PMS_FLOW_RETURNS) {
        pop(instruction, PMS_X86_64_PC);
    } else if (opcode / 8 == 0x50 / 8) {
        push(instruction, in_opcode);
    } else if (opcode == 0x68 || opcode == 0x6a || opcode == 0x9c ||
               (opcode == 0xff && fields->extension == 6)) {
        push(instruction, NO_REGISTER);
    } else if (opcode / 8 == 0x58 / 8 || opcode == 0x8f || opcode == 0x9d) {
        pop(instruction, opcode / 8 == 0x58 / 8 ? in_opcode : NO_REGISTER);
    } else if (opcode == 0xc9) { /* leave */
        pms_add_effect(instruction, PMS_EFFECT_SET, SP, FP, 0);
        pop(instruction, FP);
    } else if (wide && (opcode == 0x81 || opcode == 0x83) && fields->rm != NO_REGISTER &&
               fields->extension % 5 == 0) { /* add, sub */
        pms_add_effect(instruction, PMS_EFFECT_SET, fields->rm, fields->rm,
                       fields->extension ? -fields->immediate : fields->immediate);
    } else if (wide && opcode == 0x8d) { /* lea */
        pms_add_effect(instruction, PMS_EFFECT_SET, fields->reg, fields->base,
                       fields->displacement);
    } else if (moves && fields->rm != NO_REGISTER) {
        pms_add_effect(instruction, PMS_EFFECT_SET, destination,
                       opcode == 0x89 ? fields->reg : fields->rm, 0);
    } else if (moves) {
        pms_add_effect(instruction, opcode == 0x89 ? PMS_EFFECT_STORE : PMS_EFFECT_LOAD,
                       fields->reg, fields->base, fields->displacement);
    } else if (destination != NO_REGISTER) {
        pms_add_effect(instruction, PMS_EFFECT_CLOBBER, destination, 0, 0);
    }
}

void pms_decode_x86_64(const unsigned char *code, struct pms_instruction *instruction)
{
    struct fields fields = {code, .rm = NO_REGISTER, .base = NO_REGISTER};
    bool understood = take_fields(&fields);
    *instruction = (struct pms_instruction){understood ? flow_of(&fields) : PMS_FLOW_STOPS,
                                            (unsigned)(fields.at - code)};
    if (instruction->flow == PMS_FLOW_JUMPS || instruction->flow == PMS_FLOW_BRANCHES)
        instruction->distance = instruction->size + fields.immediate;
    if (understood)
        add_effects(&fields, instruction);
}
