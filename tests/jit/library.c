/* A library that takes the place of freed JIT memory. */
void in_library(long rounds);

void in_library(long rounds)
{
    for (volatile long i = 0; i < rounds; i++)
        continue;
}
