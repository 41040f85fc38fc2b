// Allocates known amounts with the operators of C++, as a program or as a plugin of a C program.
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <new>

#define SITE extern "C" __attribute__((noinline, noclone))

namespace
{

constexpr size_t TOTAL = 128 << 20;

struct Plain {
    char bytes[256];
};

struct alignas(256) Aligned {
    char bytes[256];
};

void *volatile last;
int handler_calls, own_blocks;

template <typename T> __attribute__((always_inline)) inline T *keep(T *object)
{
    last = object;
    if (reinterpret_cast<uintptr_t>(object) % alignof(T))
        abort();
    return object;
}

} // namespace

#ifdef REPLACES_OPERATORS
// A header makes these blocks unfit for any other operator.
__attribute__((noinline)) void *operator new(size_t size)
{
    char *block = static_cast<char *>(malloc(size + 16));
    if (!block)
        throw std::bad_alloc();
    own_blocks++;
    return block + 16;
}

__attribute__((noinline)) void operator delete(void *block) noexcept
{
    free(static_cast<char *>(block) - 16);
}
#endif

#define CHURN(name, statement)                                                                     \
    SITE void name()                                                                               \
    {                                                                                              \
        for (size_t i = 0; i < TOTAL / 256; i++)                                                   \
            statement;                                                                             \
    }

CHURN(with_new, delete keep(new Plain))
CHURN(with_array, delete[] keep(new char[256]))
CHURN(with_nothrow, delete keep(new (std::nothrow) Plain))
CHURN(with_alignment, delete keep(new Aligned))
CHURN(leak, keep(i % 8 ? nullptr : new Plain))

SITE int run()
{
    with_new();
    with_array();
    with_nothrow();
    with_alignment();
    leak();

    volatile size_t huge = SIZE_MAX / 4;
    printf("%d", !(last = new (std::nothrow) char[huge]));
    std::set_new_handler([] {
        handler_calls++;
        std::set_new_handler(nullptr);
    });
    try {
        last = new char[huge];
    } catch (const std::bad_alloc &) {
        printf(" thrown");
    }
    printf(" %d %d\n", handler_calls, own_blocks);
    return 0;
}

int main()
{
    return run();
}
