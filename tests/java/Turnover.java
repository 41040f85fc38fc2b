import java.lang.management.ManagementFactory;
import java.net.URL;
import java.net.URLClassLoader;
import java.util.function.LongUnaryOperator;

/**
 * Runs Even and Odd in turn, each in a class loader that is then collected, so that their code
 * takes each other's addresses. Each runs on a thread of its own name.
 */
public class Turnover {
    public static class Even implements LongUnaryOperator {
        public long applyAsLong(long value) {
            for (int i = 0; i < 1000; i++)
                value = value * 31 + (value >>> 7);
            return value;
        }
    }

    public static class Odd implements LongUnaryOperator {
        public long applyAsLong(long value) {
            for (int i = 0; i < 1000; i++)
                value = value * 33 + (value >>> 9);
            return value;
        }
    }

    static long sink;

    static void work(LongUnaryOperator operator) {
        var threads = ManagementFactory.getThreadMXBean();
        while (threads.getCurrentThreadCpuTime() < 25_000_000)
            for (int i = 0; i < 200; i++)
                sink += operator.applyAsLong(i);
    }

    static void runOnce(String name) throws Exception {
        URL[] path = {Turnover.class.getProtectionDomain().getCodeSource().getLocation()};
        try (var loader = new URLClassLoader(path, null)) {
            Object operator = loader.loadClass("Turnover$" + name).getConstructor().newInstance();
            Thread thread = new Thread(() -> work((LongUnaryOperator) operator), name);
            thread.start();
            thread.join();
        }
    }

    public static void main(String[] arguments) throws Exception {
        for (int round = 0; round < 24; round++) {
            runOnce(round % 3 == 0 ? "Even" : "Odd");
            System.gc();
        }
    }
}
