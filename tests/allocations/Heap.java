import java.util.ArrayList;
import java.util.List;

/** Allocates known amounts: once, or with an argument, for each byte on standard input. */
public class Heap {
    static final int MB = 1 << 20;
    static final List<Object> sessions = new ArrayList<>();
    static volatile Object last;

    /** With its header, this takes 64 bytes. */
    static final class Point {
        long a, b, c, d, e, f;
    }

    static void smallObjects() {
        for (int i = 0; i < 512 * MB / 64; i++) last = new Point();
    }

    static void largeObjects() {
        for (int i = 0; i < 128; i++) last = new long[4 * MB / 8];
    }

    static void leak() {
        for (int i = 0; i < 32 * 1024; i++) sessions.add(new int[252]); // leaks
    }

    static void work() throws Exception {
        leak();
        largeObjects();
        smallObjects();
        last = null;
    }

    public static void main(String[] arguments) throws Exception {
        if (arguments.length == 0) work();
        System.out.println("ready");
        while (arguments.length > 0 && System.in.read() >= 0) {
            work();
            System.out.println("done");
        }
    }
}
