package client_test

import (
	"context"
	"fmt"

	client "github.com/shuttle-rss/shuttle/clients/go"
	"github.com/shuttle-rss/shuttle/server"
)

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// Two maps write keyed records to one partition, and a reducer reads them in order.
func Example() {
	ctx := context.Background()
	worker, err := server.Start(server.Config{Listen: []string{"127.0.0.1:0"}})
	check(err)
	defer func() { check(worker.Close()) }()

	application, err := client.Start(ctx, client.Config{Workers: worker.Addresses(), Name: "fruit"})
	check(err)
	defer func() { check(application.Close()) }()
	shuffle, err := application.NewShuffle(ctx, 0)
	check(err)

	var winners []client.Stream
	for index, fruits := range [][]string{{"pear", "apple"}, {"quince", "fig"}} {
		writer := shuffle.NewWriter(ctx, client.Attempt{ID: uint64(index), Map: uint32(index)})
		for _, fruit := range fruits {
			check(writer.WriteKeyed(0, []byte(fruit), fmt.Appendf(nil, "from map %d", index)))
		}
		streams, err := writer.Close()
		check(err)
		winners = append(winners, streams...)
	}

	reader, err := shuffle.NewSortedReader(ctx, winners)
	check(err)
	defer reader.Close()
	for range 4 {
		key, value, err := reader.Next()
		check(err)
		fmt.Printf("%s %s\n", key, value)
	}
	// Output:
	// apple from map 0
	// fig from map 1
	// pear from map 0
	// quince from map 1
}
