import java.lang.management.ManagementFactory;

/** Works on threads whose names the kernel cannot hold. One of them changes its name half way. */
public class Named {
    static volatile long sink;

    static void workUntil(long milliseconds) {
        while (ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime() < milliseconds * 1e6)
            for (int i = 0; i < 100_000; i++)
                sink += i;
    }

    static void first() {
        workUntil(200);
    }

    static void second() {
        workUntil(200);
        Thread.currentThread().setName("request-worker-pool-\u00e9\u03c0\ud835\udf0b");
        workUntil(600);
    }

    public static void main(String[] arguments) throws Exception {
        Thread[] threads = {
            new Thread(Named::first, "request-worker-pool-1"),
            new Thread(Named::second, "request-worker-pool-2"),
        };
        for (Thread thread : threads)
            thread.start();
        for (Thread thread : threads)
            thread.join();
    }
}
