package post

import "agenticmail/internal/email"

// Distinct gives one address for each recipient, however often and in whatever
// way a list names them.
func (o *Office) Distinct(addresses []email.Address) []string { return o.canonical(bare(addresses)) }
