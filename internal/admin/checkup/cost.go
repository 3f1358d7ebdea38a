package checkup

import (
	"context"
	"slices"
	"strings"
	"time"

	"agenticmail/internal/admin"
	"agenticmail/internal/store"
)

// checkCost finds the hosts whose turns daily_cost cannot limit, since they report no cost.
func checkCost(ctx context.Context, a *admin.Admin) []Check {
	limits := a.Config.Get().Dispatcher
	if limits.DailyCost == 0 {
		return nil
	}
	var unpriced []string
	_ = a.Store.Read(ctx, func(tx *store.Tx) error { // checkStore reports a store that is away
		for _, s := range tx.SpendingBetween(tx.Now().AddDate(0, 0, -7), tx.Now().Add(time.Second)) {
			if s.Unpriced > 0 && s.CostUSD == 0 && !slices.Contains(unpriced, s.Host) {
				unpriced = append(unpriced, s.Host)
			}
		}
		return nil
	})
	var fault string
	if len(unpriced) > 0 && limits.DailyTokens == 0 {
		fault = "turns on " + strings.Join(unpriced, ", ") + " report no cost, so it does not limit them"
	}
	return []Check{Finding("daily_cost", "limits the turns that report a cost", fault, "Set daily_tokens under [dispatcher] too.")}
}
