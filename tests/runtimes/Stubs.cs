using System;
using System.Runtime.CompilerServices;

interface IStep { int Take(int x); }
class One : IStep { public int Take(int x) => x + 1; }
class Two : IStep { public int Take(int x) => x + 2; }
class Three : IStep { public int Take(int x) => x + 3; }

// An interface call with several targets, and a call of a static delegate, go through stubs.
class Stubs
{
    static int twice(int x) => x * 2;

    [MethodImpl(MethodImplOptions.NoInlining | MethodImplOptions.AggressiveOptimization)]
    static int call_all(IStep[] steps, Func<int, int> function, int x)
    {
        foreach (var step in steps)
            x = function(step.Take(x));
        return x;
    }

    static void Main()
    {
        var steps = new IStep[30000];
        for (int i = 0; i < steps.Length; i++)
            steps[i] = (i % 3) switch { 0 => new One(), 1 => new Two(), _ => new Three() };
        double end = Environment.CpuUsage.UserTime.TotalSeconds + 0.5;
        for (int x = 1; Environment.CpuUsage.UserTime.TotalSeconds < end;)
            x = call_all(steps, twice, x);
        Console.WriteLine(Environment.ProcessId);
    }
}
