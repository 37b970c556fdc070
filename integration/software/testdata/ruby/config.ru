require "json"

run lambda { |env|
  numbers = Enumerator.produce(1, &:succ)
  sum = Thread.new { Array.new(100) { numbers.next }.sum }.value
  [200, {}, [JSON.generate(sum: sum, child: `echo #{env["QUERY_STRING"].to_i}`.to_i), "\n"]]
}
