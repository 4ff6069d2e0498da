package provider

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"terraform-provider-payhook/internal/api"
)

type object struct{ id, revision int }

// shelf is a numbered set of objects whose answers take time to arrive.
type shelf struct {
	mu              sync.Mutex
	objects         map[int]object
	err             error
	requests, pages int
}

const latency = 50 * time.Millisecond

func newShelf(size int) (*shelf, *readCache[object]) {
	s := &shelf{objects: map[int]object{}}
	for id := range size {
		s.objects[id] = object{id: id}
	}
	number := func(id string) int { n, _ := strconv.Atoi(id); return n }
	return s, &readCache[object]{
		life: time.Minute,
		id:   func(o object) string { return strconv.Itoa(o.id) },
		one: func(ctx context.Context, id string) (object, error) {
			got, err := s.answer(ctx, number(id))
			if err != nil || len(got) == 0 {
				return object{}, cmp.Or[error](err, api.ErrNotFound)
			}
			return got[0], nil
		},
		batch: func(ctx context.Context, ids []string) ([]object, error) {
			var numbers []int
			for _, id := range ids {
				numbers = append(numbers, number(id))
			}
			return s.answer(ctx, numbers...)
		},
		page: func(ctx context.Context, near string) ([]object, error) {
			s.pages++
			first := max(0, min(number(near)-api.MaxPageSize/2, size-api.MaxPageSize))
			numbers := make([]int, api.MaxPageSize)
			for i := range numbers {
				numbers[i] = first + i
			}
			return s.answer(ctx, numbers...)
		},
	}
}

func (s *shelf) answer(ctx context.Context, ids ...int) (got []object, err error) {
	s.mu.Lock()
	s.requests++
	for _, id := range ids {
		if o, ok := s.objects[id]; ok {
			got = append(got, o)
		}
	}
	s.mu.Unlock()
	select {
	case <-time.After(latency):
		return got, s.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// readAll reads ten at a time, as Terraform does, and returns the errors by id.
func readAll(t *testing.T, c *readCache[object], ids []int) map[int]error {
	t.Helper()
	var mu sync.Mutex
	var readers sync.WaitGroup
	errs, slots := map[int]error{}, make(chan struct{}, 10)
	for _, id := range ids {
		slots <- struct{}{}
		readers.Go(func() {
			defer func() { <-slots }()
			o, err := c.get(t.Context(), strconv.Itoa(id))
			mu.Lock()
			defer mu.Unlock()
			if err != nil {
				errs[id] = err
			} else if o.id != id {
				t.Errorf("asked for %d, got %d", id, o.id)
			}
		})
	}
	readers.Wait()
	return errs
}

func span(first, n, step int) []int {
	ids := make([]int, n)
	for i := range ids {
		ids[i] = first + i*7919%n*step // a fixed shuffle
	}
	return ids
}

func TestCacheRequestsFollowTheConfigurationNotTheGateway(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		size            int
		ids             []int
		requests, pages int
	}{
		"3 among 50,000, each read thrice": {50000, slices.Repeat(span(7, 3, 10000), 3), 3, 0},
		"1,000 of 1,000":                   {1000, span(0, 1000, 1), 4, 1},
		"1,000 together among 50,000":      {50000, span(20000, 1000, 1), 8, 3},
		"100 scattered among 500,000":      {500000, span(0, 100, 5000), 50, 25},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, func(t *testing.T) {
				s, cache := newShelf(c.size)
				if errs := readAll(t, cache, c.ids); len(errs) > 0 || s.requests > c.requests || s.pages > c.pages {
					t.Errorf("%d requests, %d of them pages, errors %v; want at most %d and %d", s.requests, s.pages, errs, c.requests, c.pages)
				}
			})
		})
	}
}

func TestCacheSaysGoneOnlyOnTheGatewaysWord(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		s, cache := newShelf(20)
		delete(s.objects, 5)
		cache.batch = func(context.Context, []string) ([]object, error) { return nil, nil }
		cache.page = func(context.Context, string) ([]object, error) { return nil, nil }
		errs := readAll(t, cache, span(0, 20, 1))
		if len(errs) != 1 || !errors.Is(errs[5], api.ErrNotFound) {
			t.Errorf("got %v, want only 5 to be gone", errs)
		}
	})
}

func TestCacheSharesAFailureAndThenRecovers(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		s, cache := newShelf(1000)
		s.err = api.ErrUnavailable
		errs := readAll(t, cache, span(0, 1000, 1))
		if len(errs) != 1000 || s.requests != 1 || slices.ContainsFunc(slices.Collect(maps.Values(errs)), func(err error) bool { return !errors.Is(err, s.err) }) {
			t.Errorf("%d errors from %d requests, want 1000 alike from 1", len(errs), s.requests)
		}
		s.err = nil
		time.Sleep(failureLife)
		if errs := readAll(t, cache, span(0, 1000, 1)); len(errs) > 0 {
			t.Errorf("after recovery: %v", errs)
		}
	})
}

func TestCacheReaderOutlivesACancelledOne(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		_, cache := newShelf(2)
		ctx, cancel := context.WithTimeout(t.Context(), latency/2)
		defer cancel()
		go func() {
			if _, err := cache.get(ctx, "0"); !errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("the cancelled read gave %v", err)
			}
		}()
		synctest.Wait()
		if o, err := cache.get(t.Context(), "1"); err != nil || o.id != 1 {
			t.Errorf("got %v, %v", o, err)
		}
	})
}

func TestCacheReadAfterWriteIsNeverStale(t *testing.T) {
	t.Parallel()
	type step struct {
		ID, StartMS  int
		Write, Clear bool
	}
	steps := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) step {
		return step{rapid.IntRange(0, 5).Draw(t, "id"), rapid.IntRange(0, 200).Draw(t, "start"), rapid.Bool().Draw(t, "write"), rapid.Bool().Draw(t, "clear")}
	}), 10, 40)
	for seed := range 200 {
		synctest.Test(t, func(t *testing.T) {
			s, cache := newShelf(6)
			var all sync.WaitGroup
			for _, step := range steps.Example(seed) {
				all.Go(func() {
					time.Sleep(time.Duration(step.StartMS) * time.Millisecond)
					id := strconv.Itoa(step.ID)
					s.mu.Lock()
					if step.Write {
						s.objects[step.ID] = object{step.ID, s.objects[step.ID].revision + 1}
						if step.Clear {
							cache.clear()
						} else {
							cache.forget(id)
						}
					}
					oldest := s.objects[step.ID].revision
					s.mu.Unlock()
					if o, err := cache.get(t.Context(), id); err != nil || o.revision < oldest {
						t.Errorf("seed %d: read %+v, %v after revision %d was written", seed, o, err, oldest)
					}
				})
			}
			all.Wait()
		})
	}
}
