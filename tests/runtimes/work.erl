-module(work).
-export([main/0]).

hot_leaf(0, X) ->
    X;
hot_leaf(N, X) ->
    Y = (X * 31 + N) rem 1000003 rem 999983 rem 999979, % HOT
    hot_leaf(N - 1, Y).

middle(X) -> hot_leaf(100000, X) + 1.

outer(0, X) -> X;
outer(N, X) -> outer(N - 1, middle(X)).

main() ->
    outer(400, 1),
    io:format("~s~n", [os:getpid()]),
    halt().
