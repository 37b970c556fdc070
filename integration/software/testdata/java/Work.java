import com.sun.net.httpserver.HttpServer;
import java.net.InetSocketAddress;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.channels.FileChannel;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.LongStream;

public class Work {
    static String output(String... command) throws Exception {
        return new String(new ProcessBuilder(command).start().getInputStream().readAllBytes()).strip();
    }

    public static void main(String[] args) throws Exception {
        System.out.println("sum " + LongStream.rangeClosed(1, 1_000_000).parallel().boxed().reduce(0L, Long::sum));

        try (var file = FileChannel.open(Files.writeString(Path.of("file"), "mapped"))) {
            System.out.println("file " + StandardCharsets.UTF_8.decode(file.map(FileChannel.MapMode.READ_ONLY, 0, file.size())));
        }
        System.out.println("child " + output("echo", "spawned"));

        var server = HttpServer.create(new InetSocketAddress("127.0.0.1", 8000), 0);
        server.createContext("/", exchange -> {
            exchange.sendResponseHeaders(200, 0);
            exchange.getResponseBody().write("served".getBytes());
            exchange.close();
        });
        server.start();
        var request = HttpRequest.newBuilder(URI.create("http://127.0.0.1:8000")).build();
        System.out.println("http " + HttpClient.newHttpClient().send(request, HttpResponse.BodyHandlers.ofString()).body());
        server.stop(0);

        var threads = output("jcmd", Long.toString(ProcessHandle.current().pid()), "Thread.print");
        System.out.println("attach " + (threads.contains("Work.main") ? "answered" : threads));
    }
}
