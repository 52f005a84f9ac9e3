package client

import "slices"

// fetchQueue hands out payloads in the order in which they were asked for.
type fetchQueue struct {
	fetcher *fetcher
	fetches []*fetch
	// These count what has been taken of the first fetch.
	takenPayloads, takenBytes int
}

// pending counts the fetches with payloads yet to take. It ends the life of the last payload taken.
func (q *fetchQueue) pending() int {
	if len(q.fetches) > 0 && q.takenPayloads == q.fetches[0].payloads {
		q.fetches[0].recycle()
		*q = fetchQueue{fetcher: q.fetcher, fetches: slices.Delete(q.fetches, 0, 1)}
	}
	return len(q.fetches)
}

func (q *fetchQueue) start(request *fetch) {
	q.fetches = append(q.fetches, request)
	q.fetcher.start(request)
}

// take waits for the next payload. Call pending before each.
func (q *fetchQueue) take(bytes uint32) ([]byte, error) {
	if err := q.fetcher.await(q.fetches[0]); err != nil {
		return nil, err
	}
	payload := q.fetches[0].data[q.takenBytes:][:bytes]
	q.takenPayloads++
	q.takenBytes += len(payload)
	return payload, nil
}

// drop forgets all fetches. Those that the fetcher may still fill are not reused.
func (q *fetchQueue) drop() {
	for _, request := range q.fetches {
		request.recycle()
	}
	*q = fetchQueue{fetcher: q.fetcher}
}
