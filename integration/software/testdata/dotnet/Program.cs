using System.Net;

using var server = new HttpListener { Prefixes = { "http://127.0.0.1:8000/" } };
server.Start();
_ = Task.Run(async () =>
{
    while (true)
    {
        var exchange = await server.GetContextAsync();
        var n = int.Parse(exchange.Request.QueryString["n"]);
        exchange.Response.Close(BitConverter.GetBytes(n * n), willBlock: true);
    }
});

using var client = new HttpClient();
var squares = await Task.WhenAll(Enumerable.Range(1, 100).Select(n => client.GetByteArrayAsync($"http://127.0.0.1:8000/?n={n}")));
Console.WriteLine($"sum {squares.Sum(bytes => BitConverter.ToInt32(bytes))}");
