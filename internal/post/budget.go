package post

import (
	"fmt"
	"slices"
	"time"

	"agenticmail/hosts"
	"agenticmail/internal/store"
)

// overBudget names the budget that one more request of an account would exceed.
func (o *Office) overBudget(tx *store.Tx, a store.Account, r store.Request, thread store.Thread) string {
	limits := o.config.Get().Dispatcher
	if r.Counted {
		origin, _ := o.Account(tx, r.Origin)
		since := slices.MaxFunc([]time.Time{tx.Now().Add(-time.Duration(limits.WakeWindow)), thread.ResetAt, origin.PromptedAt}, time.Time.Compare)
		switch {
		case r.Hops > limits.MaxHops:
			return o.overHops(r.Hops)
		case tx.CountedInThread(a.Name, thread.ID, since) >= limits.MaxWakesPerThread:
			return fmt.Sprintf("over budget: agents have woken %s %d times in this thread within %s (max_wakes_per_thread)",
				a.Name, limits.MaxWakesPerThread, limits.WakeWindow)
		case tx.CountedFromRoot(r.Root) >= limits.MaxWakesPerOrigin:
			return fmt.Sprintf("over budget: agents have made %d requests in the work that %s began (max_wakes_per_origin)",
				limits.MaxWakesPerOrigin, r.Origin)
		}
	}
	if o.isOutside(r.AnswerTo) && tx.AnswersDue(r.AnswerTo, tx.Now().Add(-time.Hour)) >= limits.MaxAnswersPerHour {
		return fmt.Sprintf("over budget: %s has had %d answers within an hour (max_answers_per_hour)", r.AnswerTo, limits.MaxAnswersPerHour)
	}
	return o.OverDaily(tx, a, r.BegunBy(), hosts.Usage{})
}

func (o *Office) overHops(hops int) string {
	if limit := o.config.Get().Dispatcher.MaxHops; hops > limit {
		return fmt.Sprintf("over budget: the work has passed through more than %d agents (max_hops)", limit)
	}
	return ""
}
