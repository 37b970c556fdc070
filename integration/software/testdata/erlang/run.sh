erlc /case/work.erl
erl -noshell -sname first@localhost -s work main -s init stop
