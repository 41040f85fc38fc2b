import java.security.MessageDigest;

/** Hashes enough for the JVM to use its own routine in place of the Java code. */
public class Digest {
    public static void main(String[] arguments) throws Exception {
        MessageDigest digest = MessageDigest.getInstance("SHA-512");
        byte[] block = new byte[4096];
        for (int i = 0; i < 40_000; i++)
            digest.update(block);
    }
}
