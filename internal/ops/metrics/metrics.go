// Package metrics reports the queue and the turns to Prometheus. It reads them
// from the store when it is scraped, so it costs nothing when it is not.
//
// Gauges describe the whole store. Counters and histograms describe this
// node's turns since its daemon started, so that those of several nodes add up.
package metrics

import (
	"context"
	"net/http"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"agenticmail/internal/store"
)

// batch bounds the turns that one transaction reads.
const batch = 1000

type exporter struct {
	store  *store.Store
	node   string
	expose http.Handler

	mu sync.Mutex
	// last is the newest turn that has been read, and busy are those up to it that had not ended.
	last int64
	busy []int64

	depth               *prometheus.GaugeVec
	age, paused         prometheus.Gauge
	turns, tokens, cost *prometheus.CounterVec
	latency             prometheus.Histogram
}

// Handler serves the metrics of a node that runs some hosts. Call it before the node's first turn.
func Handler(ctx context.Context, s *store.Store, node string, hosts []string) (http.Handler, error) {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	add := promauto.With(prometheus.WrapRegistererWithPrefix("agenticmail_", registry))
	e := &exporter{
		store: s, node: node, expose: promhttp.HandlerFor(registry, promhttp.HandlerOpts{}),
		depth:  add.NewGaugeVec(prometheus.GaugeOpts{Name: "queue_depth", Help: "Pending mail, held mail and running turns."}, []string{"state"}),
		age:    add.NewGauge(prometheus.GaugeOpts{Name: "queue_age_seconds", Help: "Age of the oldest mail that is pending for an agent."}),
		paused: add.NewGauge(prometheus.GaugeOpts{Name: "paused", Help: "1 while new turns are paused."}),
		turns:  add.NewCounterVec(prometheus.CounterOpts{Name: "turns_total", Help: "Turns that have ended."}, []string{"host", "result"}),
		tokens: add.NewCounterVec(prometheus.CounterOpts{Name: "tokens_total", Help: "Tokens of ended turns; input includes cached."}, []string{"host", "kind"}),
		cost:   add.NewCounterVec(prometheus.CounterOpts{Name: "cost_usd_total", Help: "Cost of ended turns, for the hosts that report one."}, []string{"host"}),
		latency: add.NewHistogram(prometheus.HistogramOpts{
			Name: "wake_latency_seconds", Help: "Time from a request's arrival to the start of its first turn.",
			Buckets: []float64{.005, .025, .1, .5, 2, 10, 60, 300, 1800},
		}),
	}
	// A series that appears with its first event would show no increase.
	for _, host := range hosts {
		for _, result := range []store.TurnState{store.TurnDone, store.TurnFailed, store.TurnInterrupted, store.TurnCancelled} {
			e.turns.WithLabelValues(host, string(result))
		}
		e.spend(store.Turn{Host: host})
	}
	var err error
	e.last, err = store.Get(ctx, s, (*store.Tx).LastTurnID)
	return e, err
}

func (e *exporter) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if err := e.update(r.Context()); err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	e.expose.ServeHTTP(w, r)
}

func (e *exporter) update(ctx context.Context) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	for more := true; more; {
		var err error
		if more, err = e.countTurns(ctx); err != nil {
			return err
		}
	}
	return e.store.View(ctx, e.measureQueue)
}

// countTurns changes nothing unless the whole read succeeds, so no turn counts twice.
func (e *exporter) countTurns(ctx context.Context) (more bool, err error) {
	var earlier, fresh []store.Turn
	var waits []float64
	busy := map[int64]bool{}
	err = e.store.View(ctx, func(tx *store.Tx) {
		for _, id := range e.busy {
			if turn, ok := tx.Turn(id); ok {
				earlier = append(earlier, turn)
			}
		}
		for _, turn := range tx.BusyTurns() {
			busy[turn.ID] = true
		}
		fresh = tx.NodeTurnsAfter(e.node, e.last, batch)
		for _, turn := range fresh {
			if asked, ok := tx.FirstAskedAt(turn); ok {
				waits = append(waits, max(turn.StartedAt.Sub(asked).Seconds(), 0))
			}
		}
	})
	if err != nil {
		return false, err
	}
	for _, wait := range waits {
		e.latency.Observe(wait)
	}
	e.busy = nil
	for _, turn := range append(earlier, fresh...) {
		e.last = max(e.last, turn.ID)
		// A cancelled turn reports its tokens only as its processes end.
		if busy[turn.ID] && turn.State != store.TurnDone {
			e.busy = append(e.busy, turn.ID)
			continue
		}
		e.turns.WithLabelValues(turn.Host, string(turn.State)).Inc()
		e.spend(turn)
	}
	return len(fresh) == batch, nil
}

func (e *exporter) spend(turn store.Turn) {
	for kind, tokens := range map[string]int64{"input": turn.InputTokens, "cached": turn.CachedTokens, "output": turn.OutputTokens} {
		e.tokens.WithLabelValues(turn.Host, kind).Add(float64(max(tokens, 0)))
	}
	if turn.CostUSD > 0 {
		e.cost.WithLabelValues(turn.Host).Add(turn.CostUSD)
	}
}

func (e *exporter) measureQueue(tx *store.Tx) {
	var pending int
	var age, paused float64
	for _, backlog := range tx.Backlogs() {
		// A bridge's mail waits for its user, which is no fault.
		if account, _ := tx.Account(backlog.Account); account.Kind == store.Agent {
			pending, age = pending+backlog.Count, max(age, tx.Now().Sub(backlog.Oldest).Seconds())
		}
	}
	if tx.Paused() {
		paused = 1
	}
	e.age.Set(age)
	e.paused.Set(paused)
	e.depth.WithLabelValues(string(store.Pending)).Set(float64(pending))
	e.depth.WithLabelValues(string(store.Held)).Set(float64(tx.HeldCount()))
	e.depth.WithLabelValues(string(store.Running)).Set(float64(len(tx.BusyTurns())))
}
