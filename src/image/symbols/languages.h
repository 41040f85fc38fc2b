/*
 * The demanglers of languages other than C++ and Rust. Each appends the readable form of `symbol`
 * to `name`. If the symbol is not of its language, it returns false, and `name` holds nothing of
 * use.
 */
#pragma once

#include "base/out.h"

bool demangle_d(const char *symbol, struct out *name);
bool demangle_fortran(const char *symbol, struct out *name);
bool demangle_ocaml(const char *symbol, struct out *name);
