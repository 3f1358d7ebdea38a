package dispatcher

import (
	"context"
	"fmt"
	"log/slog"
	"slices"

	"agenticmail/hosts"
	"agenticmail/internal/post"
	"agenticmail/internal/store"
)

// overLimit gives the failure that stops a turn which has used too much. It is
// asked only where a further step would follow, as when the model calls a tool.
// So a final message, which is already paid for, is never lost.
func (t *turnRun) overLimit(ctx context.Context, used hosts.Usage) *hosts.Failure {
	p := t.account.Persona
	if p.TurnTokens > 0 && used.Tokens() >= p.TurnTokens {
		return &hosts.Failure{Kind: post.TurnLimit, Message: fmt.Sprintf("the turn has used %d tokens, and its limit is %d (turn_tokens)", used.Tokens(), p.TurnTokens)}
	}
	return t.overDaily(ctx, used)
}

// overDaily is overLimit for the daily limits alone.
func (t *turnRun) overDaily(ctx context.Context, used hosts.Usage) *hosts.Failure {
	if t.account.Persona.DailyTokens == 0 && !t.ownBudget && !t.opts.Config.Get().Dispatcher.LimitsSpending() {
		return nil
	}
	why, err := store.Get(ctx, t.store, func(tx *store.Tx) string {
		turn, _ := tx.Turn(t.turn.ID)
		if pastBudgets(tx, turn) {
			return ""
		}
		return t.opts.Office.OverDaily(tx, t.account, turn.BegunBy, used.Less(turn.Usage))
	})
	if err != nil {
		slog.Error("cannot check a turn's limits", "turn", t.turn.ID, "error", err)
	}
	if why == "" {
		return nil
	}
	return &hosts.Failure{Kind: post.DailyLimit, Message: why}
}

// pastBudgets reports whether the operator has let a turn's work past the daily limits.
func pastBudgets(tx *store.Tx, turn store.Turn) bool {
	return slices.ContainsFunc(tx.DeliveriesFor(turn.Request), func(d store.Delivery) bool { return d.Released })
}

// leastCost is what a run may spend when nothing is left, since zero would be no limit.
const leastCost = 1e-6

// costLeft is what the model's next run may cost, or 0 for any amount. A CLI
// tells a run's cost only at its end, so it has to keep this limit itself.
func (t *turnRun) costLeft(ctx context.Context) float64 {
	if t.opts.Config.Get().Dispatcher.DailyCost == 0 {
		return 0
	}
	left, err := store.Get(ctx, t.store, func(tx *store.Tx) float64 {
		turn, _ := tx.Turn(t.turn.ID)
		if pastBudgets(tx, turn) {
			return 0
		}
		return max(t.opts.Office.CostLeft(tx)-t.used.Less(turn.Usage).CostUSD, leastCost)
	})
	if err != nil && ctx.Err() == nil {
		slog.Error("cannot check a turn's limits", "turn", t.turn.ID, "error", err)
	}
	return left
}

// saveLimits records how much of its subscription the host has used, if that is news.
func (t *turnRun) saveLimits(life context.Context, limits []hosts.Limit) {
	if slices.Equal(limits, t.limits) {
		return
	}
	t.limits = limits
	t.persist(life, func(tx *store.Tx) error {
		tx.SaveHostLimits(t.turn.Node, t.turn.Host, limits)
		return nil
	})
}
