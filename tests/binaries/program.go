package main

import (
	"math/bits"
	"os"
)

func mix(state, round uint64) uint64 {
	state = bits.RotateLeft64(state^round, 7) * 0x9e3779b97f4a7c15
	return (state ^ state>>29) * 0xbf58476d1ce4e5b9
}

//go:noinline
func hot(state uint64) uint64 {
	for round := uint64(0); round < 30000000; round++ {
		state = mix(state, round)
	}
	return state
}

//go:noinline
func outer() bool {
	return hot(uint64(len(os.Args))) == 1
}

func main() {
	if outer() {
		os.Exit(1)
	}
}
