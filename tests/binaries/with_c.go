// Spends its time in C, in a callback from C, on the thread's own stack, and in growing stacks.
package main

/*
extern void callback(void);
static __attribute__((noinline)) void spin(void) {
	for (long i = 0; i < 1000000; i++) __asm__ volatile("" : "+r"(i));
}
static void call_back(void) { callback(); }
*/
import "C"
import (
	"runtime"
	"time"
)

var sum int

//export callback
func callback() {
	for i := 0; i < 1000000; i++ {
		sum += i
	}
}

//go:noinline
func callC() { C.spin() }

//go:noinline
func traceSelf() {
	var callers [32]uintptr
	runtime.Callers(0, callers[:])
}

//go:noinline
func descend(depth int) int {
	var padding [100]int
	if depth > 0 {
		padding[depth%len(padding)] = descend(depth - 1)
	}
	return padding[depth/7%len(padding)]
}

func growStack() {
	done := make(chan int)
	go func() { done <- descend(200) }()
	<-done
}

//go:noinline
func repeat(rounds int, work func()) {
	for round := 0; round < rounds; round++ {
		work()
	}
}

func main() {
	repeat(300, callC)
	repeat(200, func() { C.call_back() })
	repeat(200000, traceSelf)
	repeat(2000000, func() { time.Now() })
	repeat(1500, growStack)
}
