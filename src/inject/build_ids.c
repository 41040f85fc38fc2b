#include "inject/build_ids.h"

#include "image/find/identity.h"
#include "image/kernel/kernel.h"
#include "profile/input/sampled_images.h"

void build_id_options_deinit(struct build_id_options *options)
{
    vec_deinit(&options->known);
    arena_deinit(&options->paths);
}

bool build_id_options_add_known(struct build_id_options *options, const char *text,
                                struct error *error)
{
    for (char *rest = (char *)arena_strdup(&options->paths, text), *entry;
         (entry = strsep(&rest, ","));) {
        entry += strspn(entry, " ");
        size_t digits = strspn(entry, "0123456789abcdefABCDEF");
        struct perf_file_id file = {.path = entry + digits + strspn(entry + digits, " ")};
        if (!digits || digits % 2 || digits / 2 > BUILD_ID_MAX || entry[digits] != ' ' ||
            !*file.path)
            return error_set(error, "'%s' is not a build id in hex, a space and a path", entry);
        for (size_t at = 0; at < digits; at += 2)
            file.build_id.bytes[file.build_id.size++] =
                (uint8_t)strtoul((char[]){entry[at], entry[at + 1], '\0'}, NULL, 16);
        vec_push(&options->known, file);
    }
    return true;
}

/* Its size is 0 if nothing shows what the recorded code was. */
static struct build_id find_id(const struct recording *recording,
                               const struct build_id_options *options, struct image *image)
{
    vec_for_each (file, &options->known)
        if (str_equal(file->path, image->path))
            return file->build_id;
    const struct build_id *recorded = native_image_expected_id(native_image(image));
    if (recorded->size)
        return *recorded;
    if (image_is_in_kernel(image)) {
        bool is_module = image->kind == IMAGE_MODULE;
        bool is_running = recorded_on_this_host(recording->info) &&
                          (is_module || str_equal(image->name, KERNEL_NAME));
        return is_running ? kernel_running_id(is_module ? image->name : NULL) : *recorded;
    }
    const struct binary *binary = image_binary(image);
    if (!binary)
        warnings_add(recording->warnings, "%s gets no build id: %s", image->path,
                     image_explain_missing_names(image));
    return binary ? binary->elf->build_id : *recorded;
}

void build_ids_add(struct recording *recording, const struct build_id_options *options,
                   struct perf_writer *writer)
{
    bool adds = options->sampled || options->all;
    CLEANUP(interner_deinit) struct interner listed = {0};
    vec_for_each (file, &recording->info->file_ids) {
        if (adds && options->replaces && !str_equal(file->path, "[vdso]"))
            continue;
        interner_add_string(&listed, file->path);
        perf_writer_add_file_id(writer, file->path, &file->build_id, file->kernel);
    }
    if (!adds)
        return;
    AUTO_FREE bool *sampled = recording_find_sampled_images(recording, true);
    for (uint32_t i = 0; i < image_store_count(recording->images); i++) {
        struct image *image = image_store_get(recording->images, i);
        if (!(sampled[i] || options->all) || image->kind == IMAGE_JIT ||
            image->kind == IMAGE_ANONYMOUS ||
            interner_find(&listed, image->path, strlen(image->path)) != NO_ID)
            continue;
        /* The kernel has an image even if the recording never mentions it. */
        if (!sampled[i] && !native_image(image)->mapping.size)
            continue;
        struct build_id id = find_id(recording, options, image);
        if (!id.size)
            continue;
        interner_add_string(&listed, image->path);
        perf_writer_add_file_id(writer, image->path, &id, image_is_in_kernel(image));
        char text[BUILD_ID_TEXT_SIZE];
        if (options->verbose)
            message_print("added the build id %s of %s", build_id_format(&id, text), image->path);
    }
}
