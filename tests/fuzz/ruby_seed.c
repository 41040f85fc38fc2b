/*
 * Usage: ruby_seed RUBY [OPTION...] ruby_seed.rb >SEED
 * Runs the script, reads its stack once it sleeps, and writes all that was read as an input for
 * fuzz_ruby. The frames that were found go to standard error.
 */
#include "ruby_input.h"
#include "runtime/ruby/jit.h"
#include "runtime/ruby/reader.h"

#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

struct recording {
    struct process_memory live;
    struct out pieces;
    struct map sizes; /* of the pieces, by address */
};

static bool read_and_keep(void *context, uint64_t address, void *buffer, size_t size)
{
    struct recording *recording = context;
    if (!memory_read(&recording->live, address, buffer, size))
        return false;
    uint64_t *kept = map_insert(&recording->sizes, address, NULL);
    if (*kept < size) {
        struct ruby_input_piece piece = {.address = address, .size = (uint16_t)size};
        out_bytes(&recording->pieces, &piece, sizeof piece);
        out_bytes(&recording->pieces, buffer, size);
        *kept = size;
    }
    return true;
}

/* The script prints the bias, sp, ip and path of its library, each on a line. */
static pid_t start_script(char **command, struct ruby_input *input, struct out *library)
{
    int ends[2];
    pid_t pid = pipe(ends) == 0 ? fork() : -1;
    if (pid == 0) {
        dup2(ends[1], STDOUT_FILENO);
        execvp(command[0], command);
        _exit(EXIT_FAILURE);
    }
    if (pid < 0)
        exit(EXIT_FAILURE);
    close(ends[1]);
    FILE *output = fdopen(ends[0], "r");
    uint64_t *numbers[] = {&input->bias, &input->sp, &input->frames[0]};
    char line[4096];
    for (size_t i = 0; i <= ARRAY_SIZE(numbers) && fgets(line, sizeof line, output); i++) {
        line[strcspn(line, "\n")] = '\0';
        if (i < ARRAY_SIZE(numbers))
            parse_u64(line, 0, numbers[i]);
        else
            out_str(library, line);
    }
    fclose(output);
    return pid;
}

static void describe_build(const struct runtime_process *process, struct process_memory *live,
                           struct ruby_input *input)
{
    const struct ruby_build *build = ruby_build_of(process);
    snprintf(input->version, sizeof input->version, "%u.%u.", build->layout->major,
             build->layout->minor);
    input->image = build->image;
    vec_for_each (range, &build->base.loop)
        if (range->end - range->start > input->loop.end - input->loop.start)
            input->loop = *range;
    input->object_class = build->object_class;
    input->vm = build->vm;
    input->zjit_entry = build->zjit_entry;
    struct ruby_heap heap = {.process = process, .layout = build->layout, .memory = live};
    ruby_heap_check(&heap);
    input->symbol_table = heap.symbol_table - process->bias;
}

/* The addresses on the native stack that lie in the loop or in generated code will do as frames. */
static void find_native_frames(const struct runtime_process *process, struct process_memory *live,
                               struct ruby_input *input)
{
    uint64_t words[2048];
    size_t count = memory_read_some(live, input->sp, words, sizeof words) / sizeof *words;
    uint64_t exit = ruby_jit_exit(process);
    for (size_t i = 0, depth = 1; i < count && depth < INPUT_FRAMES; i++) {
        uint8_t call[5] = {0};
        struct stack_frame frame = {.address = words[i]};
        bool is_generated = exit && words[i] - (exit - (1 << 20)) < 2 << 20;
        if ((is_generated || runtime_process_is_loop(process, &frame)) &&
            memory_read(live, words[i] - sizeof call, call, sizeof call) &&
            (call[0] == 0xe8 || call[3] == 0xff))
            input->frames[depth++] = words[i];
    }
    input->is_cut = true;
}

static size_t print_frames(struct function_table *functions, const struct stack *mixed)
{
    size_t count = 0;
    for (const struct stack_frame *frame = mixed->frames; frame < mixed->frames + mixed->depth;
         frame++) {
        struct runtime_function function;
        if (frame->kind != FRAME_RUNTIME)
            continue;
        runtime_function_decode(function_table_encoded(functions, runtime_frame_function(frame)),
                                &function, NULL);
        fprintf(stderr, "%s, %s, line %u\n", function.name, function.tier,
                (uint32_t)frame->address);
        count++;
    }
    return count;
}

static bool write_seed(pid_t pid, const struct runtime_build *build, struct ruby_input *input)
{
    struct function_table *functions = function_table_create();
    struct runtime_process *process = runtime_process_create(&(struct runtime_process){
        .reader = &ruby_reader, .build = build, .bias = input->bias, .functions = functions});
    struct recording recording = {.live = {.tid = (uint32_t)pid}};
    struct process_memory memory = {.read_fake = read_and_keep, .context = &recording};
    struct sampled_thread thread = ruby_input_thread(input, &memory);
    describe_build(process, &recording.live, input);

    CLEANUP(out_deinit) struct out snapshot = {0};
    AUTO_FREE struct stack *mixed = xcalloc(1, sizeof *mixed);
    void *cache = runtime_process_borrow_cache(process);
    if (ruby_reader.capture(cache, &thread, &snapshot)) {
        find_native_frames(process, &recording.live, input);
        struct bytes bytes = {.data = (uint8_t *)snapshot.data, .size = snapshot.size};
        ruby_input_splice(input, process, &thread, bytes, mixed);
    }
    runtime_process_return_cache(process, cache);
    bool written = print_frames(functions, mixed) && fwrite(input, sizeof *input, 1, stdout) &&
                   fwrite(recording.pieces.data, recording.pieces.size, 1, stdout);
    out_deinit(&recording.pieces);
    map_deinit(&recording.sizes);
    runtime_process_destroy(process);
    function_table_destroy(functions);
    return written;
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return EXIT_FAILURE;
    struct ruby_input input = {0};
    CLEANUP(out_deinit) struct out library = {0};
    pid_t pid = start_script(argv + 1, &input, &library);
    struct error error = {0};
    struct search search = {.root = AT_FDCWD};
    struct binary *binary =
        binary_create(elf_open(AT_FDCWD, out_string(&library), &error), NULL, "", &search);
    struct runtime_build *build = binary ? ruby_reader.inspect(binary) : NULL;
    bool written = build && !build->refusal && write_seed(pid, build, &input);
    kill(pid, SIGKILL);
    waitpid(pid, NULL, 0);
    runtime_build_destroy(&ruby_reader, build);
    binary_destroy(binary);
    return written ? EXIT_SUCCESS : EXIT_FAILURE;
}
