// The JDK's web server answers from a pool of threads, with a handler that is slow.
import com.sun.net.httpserver.HttpServer;
import java.net.InetSocketAddress;
import java.net.URI;
import java.util.concurrent.Executors;

public class Planted {
    static int checksum(int seed) {
        for (int i = 0; i < 1000; i++) seed = (seed * 17 + i) % 1000003;
        for (int i = 0; i < 2000000; i++) seed = (seed * 31 + i) % 1000003; // HOT
        return seed;
    }

    public static void main(String[] arguments) throws Exception {
        HttpServer server = HttpServer.create(new InetSocketAddress("127.0.0.1", 0), 0);
        server.createContext("/", exchange -> {
            exchange.getResponseHeaders().set("ETag", Integer.toString(checksum(7)));
            exchange.sendResponseHeaders(200, -1);
            exchange.close();
        });
        server.setExecutor(Executors.newFixedThreadPool(16));
        server.start();
        URI address = new URI("http://127.0.0.1:" + server.getAddress().getPort());
        for (int i = 0; i < 150; i++)
            address.toURL().openStream().close();
        System.exit(0);
    }
}
