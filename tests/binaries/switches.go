// Spends its time on the thread's own stack, and deep in a goroutine's.
package main

import (
	"runtime"
	"time"
)

//go:noinline
func readClock() {
	for round := 0; round < 1000000; round++ {
		time.Now()
	}
}

//go:noinline
func traceSelf() {
	var callers [32]uintptr
	for round := 0; round < 100000; round++ {
		runtime.Callers(0, callers[:])
	}
}

//go:noinline
func descend(depth int) byte {
	var padding [2048]byte
	if depth == 0 {
		for round := 0; round < 100000000; round++ {
			padding[round%len(padding)]++
		}
		return padding[1]
	}
	padding[depth] = descend(depth - 1)
	return padding[depth/2]
}

func main() {
	readClock()
	traceSelf()
	descend(50)
}
