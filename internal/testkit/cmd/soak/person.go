package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"agenticmail/internal/admin/mails"
	"agenticmail/internal/door/api"
	"agenticmail/internal/store"
	"agenticmail/internal/testkit/rig"
)

// call makes one try at a route, on any node. It gives up on one that is frozen.
func call[In, Out any](ctx context.Context, c *cluster, route api.Route[In, Out], in In) (Out, error) {
	ctx, cancel := context.WithTimeout(ctx, c.lease)
	defer cancel()
	return route.Call(ctx, c.nodes[rand.IntN(len(c.nodes))].Client, in)
}

// letter is a mail to the operator, and text what it says once it has been read.
type letter struct {
	mails.Item
	text string
}

// inbox follows the operator's mail, for the stories that wait for some.
type inbox struct {
	cluster *cluster
	lastUID atomic.Int64

	mu sync.Mutex
	// mails holds each answer under the Message-ID that it replies to, and each question for access under its thread's subject.
	mails map[string][]letter
}

var accessQuestion = regexp.MustCompile(`asks for more access in thread \d+, "(job \d+)"`)

func (in *inbox) watch(ctx context.Context) {
	for limit := 16; ctx.Err() == nil; {
		items, err := call(ctx, in.cluster, api.Inbox, mails.InboxQuery{Limit: limit})
		fresh := slices.DeleteFunc(items, func(item mails.Item) bool { return item.UID <= in.lastUID.Load() })
		if err == nil && len(fresh) == limit {
			limit *= 4
			continue
		}
		for _, item := range slices.Backward(fresh) {
			if !in.file(ctx, item) {
				break
			}
		}
		limit = 16 + len(fresh)
		time.Sleep(5 * pause)
	}
}

func (in *inbox) file(ctx context.Context, item mails.Item) bool {
	key := item.InReplyTo
	if !isAnswer(item.Kind, item.From, item.InReplyTo) {
		key = ""
	}
	if item.InReplyTo == "" {
		m, err := call(ctx, in.cluster, api.Read, mails.Ref{Account: store.Operator, UID: item.UID})
		if err != nil {
			return false
		}
		if match := accessQuestion.FindStringSubmatch(m.FullText); match != nil {
			key = match[1]
		}
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.lastUID.Store(item.UID); key != "" {
		in.mails[key] = append(in.mails[key], letter{Item: item})
	}
	return true
}

func (in *inbox) under(key string) []letter {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.mails[key]
}

// person is the operator in one story. A step that fails ends the story's goroutine.
type person struct {
	ctx      context.Context
	t        rig.T
	workload *workload
	inbox    *inbox
	sender
}

func (p *person) giveUp(format string, args ...any) {
	if p.ctx.Err() == nil {
		p.t.Errorf(format, args...)
	}
	runtime.Goexit()
}

// until waits for as long as other mail keeps coming, since the queue may be long.
func (p *person) until(j *job, what string, holds func() bool) {
	for uid, since := int64(-1), time.Now(); !holds(); time.Sleep(pause) {
		if last := p.inbox.lastUID.Load(); last != uid {
			uid, since = last, time.Now()
		}
		if p.ctx.Err() != nil || time.Since(since) > rig.Patience {
			p.giveUp("job %d: gave up waiting until %s", j.number, what)
		}
	}
}

func (p *person) send(j *job) {
	defer p.hangUp()
	p.until(j, "it is acknowledged", func() bool { return p.workload.submit(p.t, &p.sender, j) })
}

func (p *person) reply(to letter, j *job) {
	j.inReplyTo = to.MessageID
	p.send(j)
}

// await reads the first mail that comes under a key of the inbox.
func (p *person) await(j *job, key string) (l letter) {
	p.until(j, "there is mail about "+key, func() bool {
		all := p.inbox.under(key)
		if len(all) == 0 {
			return false
		}
		m, err := call(p.ctx, p.cluster, api.Read, mails.Ref{Account: store.Operator, UID: all[0].UID})
		l = letter{all[0].Item, m.FullText}
		return err == nil
	})
	return l
}

// answer waits for a job's answer, which must have some words.
func (p *person) answer(j *job, words ...any) letter {
	l := p.await(j, j.messageID())
	if want := fmt.Sprint(words...); !strings.Contains(l.text, want) {
		p.giveUp("job %d, %q: the answer lacks %q:\n%s", j.number, j.text, want, l.text)
	}
	return l
}
