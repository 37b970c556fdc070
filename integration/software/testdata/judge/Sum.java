import java.util.Scanner;
import java.util.stream.LongStream;

public class Sum {
    public static void main(String[] args) {
        System.out.println(LongStream.rangeClosed(1, new Scanner(System.in).nextLong()).parallel().sum());
    }
}
