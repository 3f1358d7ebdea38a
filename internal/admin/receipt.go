package admin

import "agenticmail/internal/store"

// Deliveries says where a mail stands with each recipient, and what holds it up.
func (a *Admin) Deliveries(tx *store.Tx, mail int64) []Delivery { return a.survey(tx).deliveries(mail) }
