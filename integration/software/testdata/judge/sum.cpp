#include <iostream>
#include <thread>

int main() {
    long count = 0, sum = 0;
    std::cin >> count;
    std::thread([&] { for (long i = 1; i <= count; i++) sum += i; }).join();
    std::cout << sum << '\n';
}
