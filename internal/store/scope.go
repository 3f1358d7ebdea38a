package store

import (
	"context"
	"errors"
	"hash/fnv"
	"slices"
)

// Scope is a part of the store that a write locks. On PostgreSQL, writes whose
// scopes have nothing in common run side by side.
type Scope struct {
	// MessageIDs cover the search for a mail's thread, and for an earlier copy of the mail.
	MessageIDs []string
	// Thread covers a thread's row and its mail, and the opening and closing of its requests.
	Thread int64
	// Accounts are agents and bridges, each with its lanes, deliveries, requests, turns, sessions and folders.
	Accounts []string
	// Heartbeats covers the nodes' rows, and the time of the last beat.
	Heartbeats bool
	// index covers the search index.
	index bool
}

// WriteIn is Write for a function that usually stays within a scope. If fn
// changes anything else, cannot get a lock, or meets a duplicate key, it is undone
// and runs again as a Write. So fn must keep nothing from its first run.
//
// What fn reads outside its scope may be changed meanwhile by another WriteIn,
// but by no Write. If that matters, it calls Lock or Exclusive first.
func (s *Store) WriteIn(ctx context.Context, scope Scope, fn func(*Tx) error) error {
	if s.Shared() {
		if err := s.borrow(ctx, s.sharers, sharing, scope.locks(), fn); !errors.Is(err, errOutOfScope) {
			return err
		}
	}
	return s.Write(ctx, fn)
}

// Transactor runs a function in a transaction, as Read and Write do.
type Transactor func(context.Context, func(*Tx) error) error

// In is WriteIn for one scope.
func (s *Store) In(scope Scope) Transactor {
	return func(ctx context.Context, fn func(*Tx) error) error { return s.WriteIn(ctx, scope, fn) }
}

// errOutOfScope ends the first run of a WriteIn.
var errOutOfScope = errors.New("the write needs the whole store")

// Exclusive says that tx needs the store to itself. Every statement that is not
// known to stay within a scope says so.
func (tx *Tx) Exclusive() {
	if tx.scoped && tx.err == nil {
		tx.err = errOutOfScope
	}
}

// Lock widens a WriteIn's scope. What was read of that part before is out of date.
func (tx *Tx) Lock(scope Scope) {
	wanted := slices.DeleteFunc(scope.locks(), tx.holds)
	if len(wanted) > maxLocks || len(wanted) > 0 && !tx.take(wanted, tx.inOrder(wanted[0])) {
		tx.Exclusive()
	}
}

// maxLocks bounds what one write adds to the server's table of locks.
const maxLocks = 64

// lock names a part of the store by its rank and the hash of its name. A write
// waits only for a lock that is greater than all that it holds, so no two
// writes can wait for each other.
type lock int64

// The ranks, in the order in which they are taken. Below them all is the lock
// on the whole store, which a Write has alone and each WriteIn shares.
const (
	upkeepRank = iota + 1
	messageIDRank
	threadRank
	accountRank
	// A person's folders get mail from many agents at once. So they are locked
	// last and briefly, by the statement that takes a uid from their row.
	sentRank
	inboxRank
)

// noLock covers a change that depends on nothing which the write has read.
const noLock lock = 0

const (
	heartbeatLock lock = upkeepRank<<48 + iota
	indexLock
)

func namedLock(rank lock, name string) lock {
	hash := fnv.New32a()
	hash.Write([]byte(name))
	return rank<<48 | lock(hash.Sum32())
}

func threadLock(id int64) lock     { return threadRank<<48 | lock(id) }
func accountLock(name string) lock { return namedLock(accountRank, name) }
func laneLock(name string) lock    { return accountLock(laneAccount(name)) }
func (tx *Tx) holds(l lock) bool   { return !tx.scoped || l == noLock || slices.Contains(tx.locks, l) }
func (tx *Tx) inOrder(l lock) bool { return len(tx.locks) == 0 || l > slices.Max(tx.locks) }

func (s Scope) locks() (locks []lock) {
	if s.Heartbeats {
		locks = append(locks, heartbeatLock)
	}
	if s.index {
		locks = append(locks, indexLock)
	}
	for _, id := range s.MessageIDs {
		locks = append(locks, namedLock(messageIDRank, id))
	}
	if s.Thread != 0 {
		locks = append(locks, threadLock(s.Thread))
	}
	for _, name := range s.Accounts {
		locks = append(locks, accountLock(name))
	}
	slices.Sort(locks)
	return slices.Compact(locks)
}

// take gets some locks, and reports whether it has them all. Unless it may wait, it gets only those that are free.
func (tx *Tx) take(locks []lock, wait bool) bool {
	tx.cache.keepOnly("accounts") // no WriteIn changes those
	taken := tx.engine.lock(tx, locks, wait)
	tx.locks = append(tx.locks, taken...)
	return len(taken) == len(locks)
}

// need ends a WriteIn that does not hold a lock.
func (tx *Tx) need(l lock) {
	if !tx.holds(l) {
		tx.Exclusive()
	}
}

// folderLock gives the lock that covers new mail in an account's INBOX or Sent folder. For a person
// that is the folder's row: it counts as held from here on, and the caller's next statement waits for it.
func (tx *Tx) folderLock(account, folder string) lock {
	if tx.holds(accountLock(account)) {
		return accountLock(account)
	}
	l := namedLock(inboxRank, account)
	if folder == SentFolder {
		l = namedLock(sentRank, account)
	}
	if a, _ := tx.Account(account); a.Kind == Person && tx.inOrder(l) {
		tx.locks = append(tx.locks, l)
	}
	return l
}

// needFor ends a WriteIn that lacks the lock for a record. A kind that is not listed needs the whole store.
func (tx *Tx) needFor(r record) {
	switch r := r.(type) {
	case *Event:
	case *Node:
		tx.need(heartbeatLock)
	case *Thread:
		if r.ID != 0 {
			tx.need(threadLock(r.ID))
		}
	case *Mail:
		tx.need(threadLock(r.Thread))
	case *Request:
		tx.need(threadLock(r.Thread))
		tx.need(accountLock(r.Account))
	case *Turn:
		tx.need(accountLock(r.Account))
	case *Lane:
		tx.need(accountLock(r.Account))
	case *Folder:
		tx.need(accountLock(r.Account))
	case *Session:
		tx.need(laneLock(r.Lane))
	case *Branch:
		tx.need(laneLock(r.Lane))
	case *Report:
		tx.need(laneLock(r.Lane))
	case *Outgoing:
		if r.ID != 0 {
			tx.Exclusive()
		}
	default:
		tx.Exclusive()
	}
}
