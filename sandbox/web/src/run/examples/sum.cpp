#include <iostream>
#include <numeric>
#include <vector>

int main() {
    int count;
    std::cin >> count;

    std::vector<long> numbers(count);
    for (long &number : numbers) {
        std::cin >> number;
    }
    long sum = std::accumulate(numbers.begin(), numbers.end(), 0L);
    std::cout << sum << '\n';
}
