import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;

/** Builds and drops indexes of made-up words. The argument is how many. */
public class WordIndex {
    public static void main(String[] arguments) {
        Random random = new Random(1);
        long words = 0;
        for (int left = Integer.parseInt(arguments[0]); left > 0; left--) {
            Map<String, List<Integer>> index = new TreeMap<>();
            for (int place = 0; place < 20000; place++) {
                String word = "a word that is long, number " + random.nextInt(4000);
                index.computeIfAbsent(word, unused -> new ArrayList<>()).add(place);
            }
            words += index.size();
        }
        System.out.println(words);
    }
}
