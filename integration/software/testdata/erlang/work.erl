-module(work).
-export([main/0]).

main() ->
    Main = self(),
    [spawn(fun() -> Main ! N end) || N <- lists:seq(1, 10000)],
    io:format("sum ~b~n", [lists:sum([receive N -> N end || _ <- lists:seq(1, 10000)])]),
    {ok, Peer, Node} = peer:start(#{name => second, host => "localhost", wait_boot => 200000}),
    io:format("answered by ~s~n", [erpc:call(Node, erlang, node, [])]),
    peer:stop(Peer).
