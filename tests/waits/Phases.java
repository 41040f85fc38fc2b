import java.nio.ByteBuffer;
import java.nio.channels.Pipe;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.concurrent.Semaphore;
import java.util.concurrent.locks.LockSupport;

/** The same as phases.c. Its mutex is a monitor. */
public class Phases {
    static final Object mutex = new Object();
    static final Semaphore go = new Semaphore(0), held = new Semaphore(0);
    static Pipe pipe;
    static volatile long sink;

    static void phase_compute() {
        for (long end = System.nanoTime() + 20000000; System.nanoTime() < end; )
            for (int i = 0; i < 2000; i++) sink += i;
    }

    static void phase_sleep() throws Exception {
        for (int i = 0; i < 40; i++) LockSupport.parkNanos(300000);
        Thread.sleep(15);
    }

    static void phase_lock() throws Exception {
        go.release();
        held.acquire();
        synchronized (mutex) {
            sink++;
        }
    }

    static void phase_pipe() throws Exception {
        pipe.source().read(ByteBuffer.allocate(1));
    }

    static void hold_mutex() throws Exception {
        synchronized (mutex) {
            held.release();
            Thread.sleep(40);
        }
    }

    static void fill_pipe() throws Exception {
        Thread.sleep(10);
        pipe.sink().write(ByteBuffer.allocate(1));
    }

    static void measure(int rounds) throws Exception {
        Object tid = Files.readSymbolicLink(Paths.get("/proc/thread-self")).getFileName();
        long[] times = new long[4];
        long start = System.nanoTime();
        for (int i = 0; i < 4 * rounds; i++) {
            if (i % 4 == 0) phase_compute();
            else if (i % 4 == 1) phase_sleep();
            else if (i % 4 == 2) phase_lock();
            else phase_pipe();
            times[i % 4] += System.nanoTime() - start - times[0] - times[1] - times[2] - times[3];
        }
        System.out.println(tid + " " + start + " " + times[0] + " " + times[1] + " " + times[2] + " " + times[3]);
    }

    public static void main(String[] arguments) throws Exception {
        int rounds = Integer.parseInt(arguments[0]);
        pipe = Pipe.open();
        Thread thread = new Thread(() -> {
            try {
                measure(rounds);
            } catch (Exception error) {
                throw new IllegalStateException(error);
            }
        });
        thread.start();
        for (int i = 0; i < rounds; i++) {
            go.acquire();
            hold_mutex();
            fill_pipe();
        }
    }
}
