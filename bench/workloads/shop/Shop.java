// A small web shop for bench/gate.py. Usage: java Shop ROUNDS. It prints its port, and serves until
// /quit. ROUNDS sets the work in scoreRisk, and changes nothing else.
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;
import java.util.*;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executors;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

public class Shop {
    record Line(String sku, String title, String group, long cents) {}

    static final Pattern MEMBER = Pattern.compile("\"(\\w+)\": \"?([^\",]*)");
    static final Pattern SKU = Pattern.compile("([A-Z]{3})-(\\d+)");
    static final BigDecimal TAX = new BigDecimal("0.0119");
    static final Map<Integer, String> recent = new ConcurrentHashMap<>();
    static int rounds;

    static Map<String, String> parseObject(String text) {
        Map<String, String> members = new HashMap<>();
        for (Matcher member = MEMBER.matcher(text); member.find();)
            members.put(member.group(1), member.group(2));
        return members;
    }

    static Line parseLine(Map<String, String> item) {
        Matcher match = SKU.matcher(item.get("sku"));
        if (!match.matches())
            throw new IllegalArgumentException(item.get("sku"));
        String title = Arrays.stream(item.get("title").split(" "))
            .map(word -> Character.toUpperCase(word.charAt(0)) + word.substring(1))
            .collect(Collectors.joining(" "));
        long cents = Long.parseLong(item.get("cents")) * Long.parseLong(item.get("count"));
        return new Line(item.get("sku"), title, match.group(1), cents);
    }

    static BigDecimal addTax(long cents) {
        return BigDecimal.valueOf(cents).multiply(TAX).setScale(2, RoundingMode.HALF_EVEN);
    }

    static String escape(String text) {
        return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;");
    }

    static int scoreRisk(int seed) {
        for (int i = 0; i < rounds; i++)
            seed = (seed * 31 + i) % 1000003;
        return seed;
    }

    static String render(List<Line> lines) {
        return lines.stream()
            .map(line -> String.format("<tr><td>%s<td>%s</tr>", escape(line.title), addTax(line.cents)))
            .collect(Collectors.joining());
    }

    static String placeOrder(String order) {
        String[] objects = order.split("[{}]+(, \\{)?");
        int id = Integer.parseInt(parseObject(objects[1]).get("id"));
        List<Line> lines = Arrays.stream(objects, 2, objects.length - 1)
            .map(Shop::parseObject)
            .map(Shop::parseLine)
            .sorted(Comparator.comparing(Line::group).thenComparingLong(line -> -line.cents))
            .toList();
        Map<String, Long> groups = lines.stream().collect(
            Collectors.groupingBy(Line::group, TreeMap::new, Collectors.summingLong(Line::cents)));
        String page = render(lines);
        recent.put(id, page);
        recent.remove(id - 500);
        return scoreRisk(id) + "\n" + groups + "\n" + lines.subList(0, 10) + "\n" + page;
    }

    static void handle(HttpExchange exchange) throws IOException {
        String body = new String(exchange.getRequestBody().readAllBytes(), StandardCharsets.UTF_8);
        boolean quits = exchange.getRequestURI().getPath().equals("/quit");
        byte[] answer = (quits ? "bye" : placeOrder(body)).getBytes(StandardCharsets.UTF_8);
        exchange.sendResponseHeaders(200, answer.length);
        exchange.getResponseBody().write(answer);
        exchange.close();
        if (quits)
            System.exit(0);
    }

    public static void main(String[] arguments) throws IOException {
        rounds = Integer.parseInt(arguments[0]);
        System.setProperty("sun.net.httpserver.nodelay", "true");
        HttpServer server = HttpServer.create(new InetSocketAddress("127.0.0.1", 0), 0);
        server.createContext("/", Shop::handle);
        server.setExecutor(Executors.newFixedThreadPool(4));
        server.start();
        System.out.println(server.getAddress().getPort());
    }
}
