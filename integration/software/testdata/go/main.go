package main

// static int answer(void) { return 42; }
import "C"

import "fmt"

func main() {
	numbers, sum := make(chan int), 0
	for i := range 100 {
		go func() { numbers <- i + 1 }()
	}
	for range 100 {
		sum += <-numbers
	}
	fmt.Printf("sum %d, from C %d\n", sum, C.answer())
}
