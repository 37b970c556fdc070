import java.util.Scanner;
import java.util.stream.IntStream;

public class Main {
    static boolean isPrime(int n) {
        return IntStream.rangeClosed(2, (int) Math.sqrt(n)).noneMatch(d -> n % d == 0);
    }

    public static void main(String[] args) {
        int limit = new Scanner(System.in).nextInt();
        System.out.println(IntStream.rangeClosed(2, limit).filter(Main::isPrime).count());
    }
}
