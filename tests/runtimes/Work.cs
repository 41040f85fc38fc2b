using System;
using System.Runtime.CompilerServices;

class Work
{
    [MethodImpl(MethodImplOptions.NoInlining)]
    static int hot_leaf(int x)
    {
        for (int i = 0; i < 100000; i++)
            x = (x * 31 + i) % 1000003;
        return x;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int middle(int x) => hot_leaf(x) + 1;

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int outer(int x) => middle(x) + 1;

    static void Main()
    {
        double end = Environment.CpuUsage.UserTime.TotalSeconds + 0.5;
        for (int x = 1; Environment.CpuUsage.UserTime.TotalSeconds < end;)
            x = outer(x);
        Console.WriteLine(Environment.ProcessId);
    }
}
