/* Spends its time two calls below main. */
static volatile unsigned long sink;

__attribute__((noinline)) static void inner(void)
{
    for (unsigned long i = 0; i < 100000000; i++)
        sink += i;
}

__attribute__((noinline)) static void outer(void)
{
    inner();
    sink++;
}

int main(void)
{
    outer();
    return sink == 0;
}
