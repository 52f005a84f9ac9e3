package main

import (
	"context"
	"math/rand/v2"
	"time"
)

// sleep ends early if the context does.
func sleep(ctx context.Context, length time.Duration) {
	select {
	case <-time.After(length):
	case <-ctx.Done():
	}
}

// await polls a condition, and says whether it came true within the limit.
func await(ctx context.Context, limit, interval time.Duration, condition func() bool) bool {
	for deadline := time.Now().Add(limit); !condition(); sleep(ctx, interval) {
		if ctx.Err() != nil || time.Now().After(deadline) {
			return false
		}
	}
	return true
}

// upTo is a random length of time.
func upTo(random *rand.Rand, limit time.Duration) time.Duration {
	return time.Duration(random.Int64N(int64(limit))).Round(time.Millisecond)
}

func pick[T any](random *rand.Rand, choices []T) T {
	return choices[random.IntN(len(choices))]
}
