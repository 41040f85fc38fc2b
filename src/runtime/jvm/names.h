/* The names under which Java code is shown. The JVMTI agent shares this, so it needs only libc. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* The JVM's "modified UTF-8" spells a character above U+FFFF as two surrogates of three bytes. */
void jvm_repair_utf8(char *text);

/* `class` is like "java/lang/String". The caller frees these. They are NULL if memory ran out. */
char *jvm_method_name(const char *class, const char *method); /* java.lang.String.hashCode */
char *jvm_source_path(const char *class, const char *file);   /* java/lang/String.java */

/* The name of generated code that is no method, without what differs from run to run. */
const char *jvm_stub_name(const char *name);

/* The compilers' work space never runs, and is freed for other code at any time. */
bool jvm_is_scratch_space(const char *name);

/* From "[Ljava/lang/String;" to "java.lang.String[]". A name that is too long is cut. */
void jvm_type_name(const char *signature, char *name, size_t size);
