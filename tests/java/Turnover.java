import java.io.File;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.util.function.LongUnaryOperator;

/**
 * Runs Even and Odd in turn, each in a class loader that is then collected, so that their code
 * takes each other's addresses. Each runs on a thread of its own name. With an argument, it lets
 * an agent hear of each round before the next begins.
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
        ThreadMXBean threads = ManagementFactory.getThreadMXBean();
        while (threads.getCurrentThreadCpuTime() < 25_000_000)
            for (int i = 0; i < 200; i++)
                sink += operator.applyAsLong(i);
    }

    static void runOnce(String name) throws Exception {
        URL[] path = {Turnover.class.getProtectionDomain().getCodeSource().getLocation()};
        try (URLClassLoader loader = new URLClassLoader(path, null)) {
            Object operator = loader.loadClass("Turnover$" + name).getConstructor().newInstance();
            Thread thread = new Thread(() -> work((LongUnaryOperator) operator), name);
            thread.start();
            thread.join();
        }
    }

    /** The status file of the thread that delivers the events about code. */
    static File serviceThread() {
        for (File task : new File("/proc/self/task").listFiles()) {
            File status = new File(task, "stat");
            if (read(status).contains("(Service Thread)"))
                return status;
        }
        throw new IllegalStateException("no service thread");
    }

    static String read(File file) {
        try {
            return new String(Files.readAllBytes(file.toPath()));
        } catch (IOException threadHasEnded) {
            return "";
        }
    }

    public static void main(String[] arguments) throws Exception {
        File service = arguments.length > 0 ? serviceThread() : null;
        for (int round = 0; round < 24; round++) {
            runOnce(round % 3 == 0 ? "Even" : "Odd");
            System.gc();
            // The agent cannot date an unload that it hears of only after the next round.
            while (service != null && !read(service).contains(") S "))
                Thread.sleep(1);
        }
    }
}
