// HOW is always_inline or noinline. With the latter, GCC makes clones that have other names.
#define SPIN(seed)                                                                                 \
    unsigned long hash = seed;                                                                     \
    for (long i = 0; i < count; i++)                                                               \
        hash = hash * 31 + (hash >> 7) + i;                                                        \
    return hash

volatile long sink;

namespace app
{
template <class T> struct Box {
    T value;
    __attribute__((HOW)) long mix(long count) const
    {
        SPIN(value);
    }
};
} // namespace app

extern "C" {
static inline __attribute__((HOW)) long in_c(long count, int seed)
{
    SPIN(seed);
}
}

int main()
{
    auto lambda = [](long count) __attribute__((HOW))
    {
        SPIN(3);
    };
    for (int i = 0; i < 20; i++) {
        sink = app::Box<long>{sink}.mix(1000000 + sink % 2);
        sink = in_c(1000000 + sink % 2, 37);
        sink = lambda(1000000 + sink % 2);
    }
}
