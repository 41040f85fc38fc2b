/* WebAssembly code, which V8 keeps outside its heap and describes in C++ objects. */
#pragma once

#include "runtime/v8/heap/code.h"

struct v8_wasm_code {
    uint64_t record; /* the address of V8's WasmCode */
    uint64_t module; /* likewise of its NativeModule */
    uint64_t region; /* the start of the module's range of addresses that holds this code */
    uint64_t start;
    uint32_t size;
    int32_t index; /* of the function in its module; -1 for a jump table or a wrapper */
    enum v8_tier tier;
};

/* `state` is the address of V8's variable `global_wasm_state`. */
bool v8_find_wasm_code(struct v8_heap *heap, uint64_t state, uint64_t address,
                       struct v8_wasm_code *code);

/* The names of one module's functions. A zeroed one is empty. */
struct v8_wasm_names {
    uint64_t module; /* tells which module these are of */
    struct out section;
    struct map offsets; /* into `section`, by function index */
};

void v8_wasm_names_deinit(struct v8_wasm_names *names);

/* Appends the function's name. `names` is a cache, which keeps the last module's. */
bool v8_read_wasm_label(struct v8_heap *heap, const struct v8_wasm_code *code,
                        struct v8_wasm_names *names, struct out *label);
