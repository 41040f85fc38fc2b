#include "runtime/installed.h"

#include "os/workload.h"
#include "runtime/registry.h"

#include <glob.h>

/* The runtime's library among those that the program is linked with, or NULL. */
static const char *find_needed_library(const struct elf_file *program,
                                       const struct runtime *runtime)
{
    const struct elf_section *dynamic = elf_find_section_of_type(program, SHT_DYNAMIC);
    if (!dynamic)
        return NULL;
    struct bytes strings = elf_linked_strings(program, dynamic);
    for (struct cursor entries = elf_cursor(program, dynamic->contents); !entries.failed;) {
        uint64_t tag = elf_word(program, &entries);
        const char *name = elf_string(strings, elf_word(program, &entries));
        if (tag == DT_NEEDED && runtime_from_path(name) == runtime)
            return name;
    }
    return NULL;
}

/* Takes over `elf`, which may be NULL. True if it holds the runtime. */
static bool inspect(struct installed_runtime *installed, struct elf_file *elf)
{
    struct binary *binary = elf ? binary_create(elf, NULL, elf->path, &installed->search) : NULL;
    installed->build = binary ? installed->runtime->reader->inspect(binary) : NULL;
    if (installed->build)
        installed->binary = binary;
    else
        binary_destroy(binary);
    return installed->build != NULL;
}

/* Looks in the library folders beside the program's own folder, the nearest first. */
static void inspect_library(struct installed_runtime *installed, const char *name)
{
    static const char *const FOLDERS[] = {"lib", "lib64", "lib/*", "jre/lib/*/*", "lib/*/*"};
    AUTO_FREE char *own_folder = path_folder(installed->path);
    for (size_t i = 0; i < ARRAY_SIZE(FOLDERS) && !installed->build; i++) {
        AUTO_FREE char *pattern = xasprintf("%s/../%s/%s", own_folder, FOLDERS[i], name);
        glob_t found = {0};
        glob(pattern, 0, NULL, &found);
        for (size_t j = 0; j < found.gl_pathc && !installed->build; j++) {
            AUTO_FREE char *path = realpath(found.gl_pathv[j], NULL);
            inspect(installed, path ? elf_open(AT_FDCWD, path, &(struct error){0}) : NULL);
        }
        globfree(&found);
    }
}

bool installed_runtime_init(struct installed_runtime *installed, const struct runtime *runtime)
{
    AUTO_FREE char *command = runtime->command ? program_find(runtime->command) : NULL;
    *installed = (struct installed_runtime){
        .path = command ? realpath(command, NULL) : NULL,
        .runtime = runtime,
        .search = {.root = AT_FDCWD},
    };
    struct elf_file *program = installed->path && runtime->reader
                                   ? elf_open(AT_FDCWD, installed->path, &(struct error){0})
                                   : NULL;
    if (!program)
        return installed->path != NULL;

    /* A launcher that is not linked with the library loads it by its plain name. */
    const char *needed = find_needed_library(program, runtime);
    AUTO_FREE char *library = needed ? xstrdup(needed) : xasprintf("%s.so", runtime->file_stems[0]);
    if (!inspect(installed, program))
        inspect_library(installed, library);
    return true;
}

void installed_runtime_deinit(struct installed_runtime *installed)
{
    if (installed->build)
        runtime_build_destroy(installed->runtime->reader, installed->build);
    binary_destroy(installed->binary);
    free(installed->path);
}
