package schedule

import "container/heap"

// due is a step that is waiting only for its time.
type due struct {
	at      float64
	order   int // breaks ties, first come first
	play    *play
	step    int
	priming bool
}

type queue struct {
	items  []due
	pushed int
}

func (q *queue) push(d due) {
	q.pushed++
	d.order = q.pushed
	q.items = append(q.items, d)
	heap.Fix(q, len(q.items)-1)
}

func (q *queue) pop() due {
	d := q.items[0]
	heap.Pop(q)
	return d
}

func (q *queue) Len() int      { return len(q.items) }
func (q *queue) Swap(i, j int) { q.items[i], q.items[j] = q.items[j], q.items[i] }
func (q *queue) Push(x any)    { q.items = append(q.items, x.(due)) }

func (q *queue) Less(i, j int) bool {
	a, b := &q.items[i], &q.items[j]
	return a.at < b.at || a.at == b.at && a.order < b.order
}

// Pop returns nothing, since pop has read the item already and boxing it would allocate.
func (q *queue) Pop() any {
	last := len(q.items) - 1
	q.items[last], q.items = due{}, q.items[:last]
	return nil
}
