#include "instruction.h"

/*
 * What follows each opcode:
 *   .  nothing        m  ModRM           b  imm8           w  imm16      d  imm32
 *   z  imm16/32       v  imm16/32/64     q  an address     B  ModRM, imm8
 *   Z  ModRM, imm16/32                   p  a prefix       x  invalid, or handled apart
 */
static const char one_byte_operands[] = "mmmmbzxxmmmmbzxx"
                                        "mmmmbzxxmmmmbzxx"
                                        "mmmmbzpxmmmmbzpx"
                                        "mmmmbzpxmmmmbzpx"
                                        "xxxxxxxxxxxxxxxx"
                                        "................"
                                        "xxxmppppzZbBxxxx"
                                        "bbbbbbbbbbbbbbbb"
                                        "BZxBmmmmmmmmmmmm"
                                        "..........x....."
                                        "qqqq....bz......"
                                        "bbbbbbbbvvvvvvvv"
                                        "BBw.xxBZx.xx.bxx"
                                        "mmmmxxx.mmmmmmmm"
                                        "bbbbxxxxddxbxxxx"
                                        "pxpp..mm......mm";

static const char two_byte_operands[] = "mmmmx.....x.xmxx"
                                        "mmmmmmmmmmmmmmmm"
                                        "xxxxxxxxmmmmmmmm"
                                        "......x.xxxxxxxx"
                                        "mmmmmmmmmmmmmmmm"
                                        "mmmmmmmmmmmmmmmm"
                                        "mmmmmmmmmmmmmmmm"
                                        "BBBBmmm.mmmmmmmm"
                                        "dddddddddddddddd"
                                        "mmmmmmmmmmmmmmmm"
                                        "...mBmxx...mBmmm"
                                        "mmmmmmmmmmBmmmmm"
                                        "mmBmBBBm........"
                                        "mmmmmmmmmmmmmmmm"
                                        "mmmmmmmmmmmmmmmm"
                                        "mmmmmmmmmmmmmmmm";

enum { REX_B = 1, REX_X = 2, REX_R = 4, REX_W = 8 };
enum { MAX_INSTRUCTION_SIZE = 15 };

struct decoder {
    const uint8_t *code;
    size_t size, at; /* `at` may pass `size`, beyond which all bytes read as 0 */
    uint8_t rex;
    bool short_operand, short_address;
};

static uint8_t take_byte(struct decoder *decoder)
{
    size_t at = decoder->at++;
    return at < decoder->size ? decoder->code[at] : 0;
}

static int64_t take_signed(struct decoder *decoder, unsigned size)
{
    uint64_t value = 0;
    for (unsigned i = 0; i < size; i++)
        value |= (uint64_t)take_byte(decoder) << 8 * i;
    unsigned unused_bits = size ? 64 - 8 * size : 0;
    return (int64_t)(value << unused_bits) >> unused_bits;
}

static void take_modrm(struct decoder *decoder, struct frame_instruction *instruction)
{
    uint8_t modrm = take_byte(decoder);
    int mode = modrm >> 6, low = modrm & 7, high = decoder->rex & REX_B ? 8 : 0;
    instruction->reg = (modrm >> 3 & 7) | (decoder->rex & REX_R ? 8 : 0);
    if (mode == 3) {
        instruction->rm = low | high;
        return;
    }
    bool indexed = false;
    if (low == REG_RSP) {
        uint8_t sib = take_byte(decoder);
        indexed = (sib >> 3 & 7) != REG_RSP || decoder->rex & REX_X;
        low = sib & 7;
    }
    bool has_base = mode != 0 || low != REG_RBP;
    instruction->displacement = take_signed(decoder, mode == 2 || !has_base ? 4 : mode);
    if (has_base && !indexed)
        instruction->base = low | high;
}

/* `map` numbers the escapes as VEX does: 1 is 0F, 2 is 0F 38, 3 is 0F 3A. */
static char take_vector_opcode(struct decoder *decoder, int map,
                               struct frame_instruction *instruction)
{
    uint8_t opcode = take_byte(decoder);
    instruction->opcode = OPCODE_VECTOR;
    if (map == 0)
        return 'x';
    if (map == 1)
        return two_byte_operands[opcode];
    return map == 3 ? 'B' : 'm';
}

/* Gives the letter for what follows. */
static char take_opcode(struct decoder *decoder, struct frame_instruction *instruction)
{
    uint8_t byte;
    while (one_byte_operands[byte = take_byte(decoder)] == 'p') {
        decoder->short_operand |= byte == 0x66;
        decoder->short_address |= byte == 0x67;
    }
    if ((byte & 0xF0) == 0x40) {
        decoder->rex = byte;
        byte = take_byte(decoder);
    }
    if (byte == 0xC5 || byte == 0xC4 || byte == 0x62) {
        uint8_t first = take_byte(decoder);
        decoder->at += byte == 0xC5 ? 0 : byte == 0xC4 ? 1 : 2;
        return take_vector_opcode(decoder, byte == 0xC5 ? 1 : first & 7, instruction);
    }
    if (byte == 0x0F) {
        byte = take_byte(decoder);
        if (byte == 0x38 || byte == 0x3A)
            return take_vector_opcode(decoder, byte == 0x38 ? 2 : 3, instruction);
        instruction->opcode = OPCODE_TWO_BYTE | byte;
        return two_byte_operands[byte];
    }
    instruction->opcode = byte;
    if ((byte & 0xF0) == 0x50 || (byte & 0xF8) == 0xB8)
        instruction->rm = (byte & 7) | (decoder->rex & REX_B ? 8 : 0);
    return one_byte_operands[byte];
}

static unsigned immediate_size(const struct decoder *decoder, char operands)
{
    unsigned natural = decoder->short_operand && !(decoder->rex & REX_W) ? 2 : 4;
    switch (operands) {
    case 'b':
    case 'B':
        return 1;
    case 'w':
        return 2;
    case 'd':
        return 4;
    case 'z':
    case 'Z':
        return natural;
    case 'v':
        return decoder->rex & REX_W ? 8 : natural;
    case 'q':
        return decoder->short_address ? 4 : 8;
    default:
        return 0;
    }
}

bool instruction_decode(const uint8_t *code, size_t size, struct frame_instruction *instruction)
{
    struct decoder decoder = {code, size < MAX_INSTRUCTION_SIZE ? size : MAX_INSTRUCTION_SIZE};
    *instruction = (struct frame_instruction){.reg = REG_NONE, .rm = REG_NONE, .base = REG_NONE};
    char operands = take_opcode(&decoder, instruction);
    if (operands == 'x' || operands == 'p')
        return false;
    if (operands == 'm' || operands == 'B' || operands == 'Z')
        take_modrm(&decoder, instruction);
    /* Of the group F6 and F7, only `test` has an immediate. */
    if ((instruction->opcode & ~1) == 0xF6 && (instruction->reg & 7) < 2)
        operands = instruction->opcode & 1 ? 'z' : 'b';
    instruction->immediate = take_signed(&decoder, immediate_size(&decoder, operands));
    instruction->wide = decoder.rex & REX_W;
    instruction->size = decoder.at;
    return decoder.at <= decoder.size;
}
