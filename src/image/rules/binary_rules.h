/* Unwind rules for an ELF file: from its tables where it has them, and else from its code. */
#pragma once

#include "image/binary.h"

/* As image_find_rule, for a link-time address. */
struct unwind_rule binary_find_rule(struct binary *binary, const struct arch *arch,
                                    uint64_t address, bool interrupted);

/*
 * For a function whose usual rule needs the frame pointer: one that counts from sp instead, found
 * from its instructions. False if the size of its frame is not fixed.
 */
bool binary_find_sp_rule(struct binary *binary, uint64_t address, bool interrupted,
                         struct unwind_rule *rule);
