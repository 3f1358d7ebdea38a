package store

// PasswordHash is an account's; empty if it has none, or does not exist.
func (tx *Tx) PasswordHash(account string) string {
	return value[string](tx, "SELECT password FROM accounts WHERE name = $1", account)
}
