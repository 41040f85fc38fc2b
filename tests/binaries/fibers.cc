// Works in a fiber of makecontext, and then in one of Boost.Context.
#include <boost/context/fiber.hpp>
#include <ctime>
#include <ucontext.h>
#include <vector>

__attribute__((noinline)) void spin()
{
    for (clock_t end = clock() + CLOCKS_PER_SEC / 10; clock() < end;)
        for (long i = 0; i < 1000000; i++)
            asm volatile("" : "+r"(i));
}

__attribute__((noinline)) void in_ucontext()
{
    spin();
}

__attribute__((noinline)) boost::context::fiber in_boost(boost::context::fiber &&caller)
{
    spin();
    return std::move(caller);
}

int main()
{
    std::vector<char> stack(65536, 0x5a);
    ucontext_t home, fiber;
    getcontext(&fiber);
    fiber.uc_stack.ss_sp = stack.data();
    fiber.uc_stack.ss_size = stack.size();
    fiber.uc_link = &home;
    makecontext(&fiber, in_ucontext, 0);
    swapcontext(&home, &fiber);
    boost::context::fiber(in_boost).resume();
}
